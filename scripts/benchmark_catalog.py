#!/usr/bin/env python3
"""Loads, refreshes, searches and serves generated catalogs, and fails if a target is missed.

Its peers are a bare full-text index, and a plain file server.

Usage: benchmark_catalog.py MCPASSAY [SERVERS…]. Run it in a network namespace that has only loopback.
"""

import asyncio
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from benchmark import Cost, run_once
from benchmark_online import ARCHIVE, SHASUM

PORTS = {name: 8711 + at for at, name in enumerate(["npm", "osv", "github", "registry", "downloads", "mcp"])}
SITE = "http://127.0.0.1:8080"
ANSWERED: Counter[str] = Counter()
# Each of these is in 3% of the descriptions, and the common word in 70%.
EVERYDAY = "github weather database slack payment browser memory email calendar image docker stock".split()
COMMON = "data"
TOOLS = [{"name": f"tool_{n}", "description": f"Does thing {n} well.", "inputSchema": {}} for n in range(8)]


def rows(servers: int) -> Iterator[dict[str, Any]]:
    """Half have a package and half an address; four in five link a repository."""
    rng = random.Random(servers)
    rare = ["".join(rng.choices("abcdefghiklmnoprstuvw", k=rng.randint(4, 9))) for _ in range(20_000)]
    for number in range(servers):
        words = [word for word in EVERYDAY if rng.random() < 0.03] + [COMMON] * (rng.random() < 0.7)
        words += rng.choices(rare, k=10)
        server: dict[str, Any] = {"name": f"io.github.u{number // 3}/s{number}", "version": "1.0.0"}
        server |= {"title": f"{words[0]} {words[-1]}", "description": " ".join(words)}
        if number % 2:
            package = {"registryType": "npm", "identifier": f"s{number}", "version": "1.0.0"}
            server["packages"] = [package | {"transport": {"type": "stdio"}}]
        else:
            url = f"http://127.0.{number % 200}.1:{PORTS['mcp']}/{number}"
            server["remotes"] = [{"type": "streamable-http", "url": url}]
        if number % 5:
            server["repository"] = {"url": f"https://github.com/u{number // 3}/s{number}", "source": "github"}
        official = {"status": "active", "isLatest": True, "publishedAt": "2026-06-01T00:00:00Z"}
        yield {"server": server, "_meta": {"io.modelcontextprotocol.registry/official": official}}


def answer(service: str, path: str, body: Any) -> object:
    name = unquote(path[1:])
    ANSWERED[service] += 1
    match service:
        case "npm" if name.endswith(".tgz"):
            return ARCHIVE
        case "npm":
            dist = {"tarball": f"http://127.0.0.1:{PORTS['npm']}/{name}.tgz", "shasum": SHASUM, "signatures": [{}]}
            release = {"name": name, "version": "1.0.0", "license": "MIT", "dist": dist}
            release["mcpName"] = f"io.github.u{int(name[1:]) // 3}/{name}"
            return {"name": name, "versions": {"1.0.0": release}, "dist-tags": {"latest": "1.0.0"}}
        case "osv":
            return {"results": [{} for _ in body["queries"]]}
        case "downloads":
            return [{"name": purl.split("/")[1], "downloads": int(purl.split("/s")[1])} for purl in body["purls"]]
        case "github":
            named = [part.split('"') for part in body["query"].split("repository(")[1:]]
            usual = {"isArchived": False, "isPrivate": False, "stargazerCount": 9, "pushedAt": "2026-12-01T00:00:00Z"}
            found = [usual | {"databaseId": int(it[3][1:]), "nameWithOwner": f"{it[1]}/{it[3]}"} for it in named]
            return {"data": {f"r{at}": repository for at, repository in enumerate(found)}}
        case "mcp" if body:
            result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
            return {"id": body.get("id"), "result": {"tools": TOOLS} if body["method"] == "tools/list" else result}
    return None


async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    service = next(name for name, port in PORTS.items() if port == writer.get_extra_info("sockname")[1])
    try:
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            length = head.lower().partition("content-length: ")[2].partition("\r")[0]
            reply = answer(service, head.split(" ")[1], json.loads(await reader.readexactly(int(length or 0)) or "0"))
            body = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            start = b"HTTP/1.1 %d X\r\ncontent-type: application/json\r\n" % (200 if reply else 404)
            writer.write(b"%scontent-length: %d\r\n\r\n%s" % (start, len(body), body))
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


def start_services() -> None:
    loop = asyncio.new_event_loop()
    for port in PORTS.values():
        loop.run_until_complete(asyncio.start_server(converse, "0.0.0.0", port, backlog=512))
    threading.Thread(target=loop.run_forever, daemon=True).start()


def launcher(binary: str) -> list[str]:
    """The start of a command line that uses the stand-ins."""
    addresses = [f"MCPASSAY_{name.upper()}_URL=http://127.0.0.1:{port}" for name, port in PORTS.items()]
    return ["env", *addresses, "GITHUB_TOKEN=stand-in", str(Path(binary).resolve())]


def catalog(binary: str, home: Path, *arguments: str) -> Cost:
    return run_once([*launcher(binary), "catalog", "--allow-private", "127.0.0.0/8", *arguments], home, exits=(0,))


def load(binary: str, home: Path, servers: int) -> Cost:
    with (home / "rows.jsonl").open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows(servers))
    return catalog(binary, home, "sync", "--from", "rows.jsonl")


def p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20)[-1]


def bare_index(home: Path) -> str:
    """Python's SQLite with FTS5, which stores no facts and orders by relevance alone."""
    started, database = time.perf_counter(), sqlite3.connect(home / "bare.db")
    database.execute("CREATE VIRTUAL TABLE rows USING fts5(name UNINDEXED, title, description)")
    with database, (home / "rows.jsonl").open() as file:
        database.executemany(
            "INSERT INTO rows VALUES (:name, :title, :description)", (json.loads(line)["server"] for line in file)
        )
    loaded = time.perf_counter() - started

    def search(word: str) -> float:
        started = time.perf_counter()
        database.execute("SELECT * FROM rows(?) ORDER BY rank LIMIT 20", [word]).fetchall()
        return (time.perf_counter() - started) * 1000

    everyday, common = (p95([search(word) for word in words]) for words in (EVERYDAY * 10, [COMMON] * 40))
    return f"load {loaded:.1f} s, everyday words {everyday:.1f} ms, the common word {common:.1f} ms"


@contextmanager
def listening(command: list[str], home: Path, **env: str) -> Iterator[int]:
    """Runs a server on SITE, and gives its process id."""
    env |= {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    with subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        try:
            assert child.stdout and child.stdout.readline()
            yield child.pid
        finally:
            child.terminate()


def fetch(path: str) -> bytes:
    with urllib.request.urlopen(SITE + path) as reply:
        return bytes(reply.read())


def search_ms(word: str) -> float:
    started = time.perf_counter()
    assert fetch(f"/api/v1/servers?q={word}").count(b"recordChecks") == 20
    return (time.perf_counter() - started) * 1000


def wrk(home: Path, path: str) -> tuple[float, float, int]:
    """Pages a second, p99 in ms, and errors. `path` is Lua, in which `n` counts the requests."""
    (home / "load.lua").write_text(f"""
        n = 0
        function request() n = n + 1; return wrk.format("GET", {path}, {{["Accept-Encoding"] = "gzip"}}) end
        function done(all, latency)
            local e = all.errors
            local errors = e.connect + e.read + e.status + e.timeout
            print(all.requests / all.duration * 1e6, latency:percentile(99) / 1000, errors)
        end""")
    command = ["wrk", "-t1", "-c16", "-d20s", "-s", "load.lua", SITE]
    rate, p99, errors = subprocess.run(command, cwd=home, check=True, capture_output=True).stdout.split()[-3:]
    return float(rate), float(p99), int(errors)


def serve(binary: str, home: Path, servers: int) -> dict[str, bool]:
    settings = home / ".config/mcpassay/mcpassay.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text("[site]\nrequests_per_minute = 0")
    command = [*launcher(binary), "serve", "--allow-private", "127.0.0.0/8"]
    with listening([*command, "--no-jobs"], home):
        everyday, common = (p95([search_ms(word) for word in words]) for words in (EVERYDAY * 20, [COMMON] * 40))
        (home / "page.html").write_bytes(fetch("/servers/io.github.u0/s2"))
    with listening([sys.executable, "-um", "http.server", "-p", "HTTP/1.1", "-b", "127.0.0.1", "8080"], home):
        print(
            "one of its pages as a file, from Python's server: {:,.0f} a second, p99 {:.0f} ms".format(
                *wrk(home, '"/page.html"')
            )
        )
    # Four days later every job is due again.
    later = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 4 * 86400))
    with listening(command, home, MCPASSAY_CLOCK=later) as pid:
        before, number = ANSWERED["mcp"], f"(n * 7919 % {servers})"
        rate, p99, errors = wrk(home, f'"/servers/io.github.u" .. math.floor({number} / 3) .. "/s" .. {number}')
        peak = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return {
        f"everyday words {everyday:.1f} ms at p95 (under 20)": everyday < 20,
        f"the common word {common:.1f} ms at p95 (under 100)": common < 100,
        f"{rate:,.0f} server pages a second (at least 1,000), {errors} errors": rate >= 1000 and not errors,
        f"{p99:.0f} ms at p99 (under 50)": p99 < 50,
        f"{peak:.0f} MB for the site with its jobs (under 300)": peak < 300,
        f"{ANSWERED['mcp'] - before:,} requests of probes meanwhile": ANSWERED["mcp"] > before,
    }


def measure(binary: str, home: Path, servers: int) -> dict[str, bool]:
    loaded = load(binary, home, servers)
    print(f"{servers:,} servers, bare index: {bare_index(home)}", flush=True)
    refreshed, ranked = catalog(binary, home, "refresh"), catalog(binary, home, "rank")
    command = [*launcher(binary), "catalog", "status", "--json"]
    status = json.loads(subprocess.run(command, env={"HOME": str(home)}, check=True, capture_output=True).stdout)
    is_whole = status["statuses"]["working"] == servers // 2 and not any(
        jobs["failing"] or jobs["due"] for kind, jobs in status["jobs"].items() if kind != "sync"
    )
    size = sum(file.stat().st_size for file in home.rglob("catalog.db*")) / 1e6
    print(f"ranking: {ranked.wall_ms / 1000:.1f} s, {ranked.peak_mb:.0f} MB; the database has {size:.0f} MB")
    return {
        f"load {loaded.wall_ms / 1000:.1f} s, {loaded.peak_mb:.0f} MB (under 30 s)": loaded.wall_ms < 30_000,
        f"refresh {refreshed.wall_ms / 1000:.0f} s, {refreshed.peak_mb:.0f} MB (under 500 MB)": refreshed.peak_mb < 500,
        "every job of that refresh was completed": is_whole,
    } | serve(binary, home, servers)


def main() -> int:
    start_services()
    results: list[bool] = []
    for servers in [int(count) for count in sys.argv[2:]] or [10_000, 100_000]:
        with tempfile.TemporaryDirectory() as scratch:
            for target, is_met in measure(sys.argv[1], Path(scratch), servers).items():
                print("met:" if is_met else "MISSED:", target, flush=True)
                results.append(is_met)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
