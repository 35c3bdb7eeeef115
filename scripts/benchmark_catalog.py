#!/usr/bin/env python3
"""Loads, searches and refreshes generated catalogs, beside a bare full-text index, and fails if a target is missed.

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
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from benchmark import Cost, run_once
from benchmark_online import ARCHIVE, SHASUM

PORTS = {name: 8711 + at for at, name in enumerate(["npm", "osv", "github", "registry", "downloads", "mcp"])}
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
    database.execute("CREATE VIRTUAL TABLE rows USING fts5(name, title, description)")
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


def measure(binary: str, home: Path, servers: int) -> dict[str, bool]:
    loaded = load(binary, home, servers)
    print(f"{servers:,} servers, bare index: {bare_index(home)}", flush=True)
    refreshed, ranked = catalog(binary, home, "refresh"), catalog(binary, home, "rank")
    everyday, common = (
        p95([catalog(binary, home, "search", "--json", word).wall_ms for word in words])
        for words in (EVERYDAY * 10, [COMMON] * 40)
    )
    command = [*launcher(binary), "catalog", "status", "--json"]
    status = json.loads(subprocess.run(command, env={"HOME": str(home)}, check=True, capture_output=True).stdout)
    is_whole = status["statuses"]["working"] == servers // 2 and not any(
        jobs["failing"] or jobs["due"] for kind, jobs in status["jobs"].items() if kind != "sync"
    )
    size = sum(file.stat().st_size for file in home.rglob("catalog.db*")) / 1e6
    print(f"ranking: {ranked.wall_ms / 1000:.1f} s, {ranked.peak_mb:.0f} MB; the database has {size:.0f} MB")
    return {
        f"load {loaded.wall_ms / 1000:.1f} s, {loaded.peak_mb:.0f} MB (under 30 s)": loaded.wall_ms < 30_000,
        f"everyday words {everyday:.1f} ms at p95, as whole processes (under 20)": everyday < 20,
        f"the common word {common:.1f} ms at p95 (under 100)": common < 100,
        f"refresh {refreshed.wall_ms / 1000:.0f} s, {refreshed.peak_mb:.0f} MB (under 500 MB)": refreshed.peak_mb < 500,
        "every job of that refresh was completed": is_whole,
    }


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
