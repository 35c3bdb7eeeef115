#!/usr/bin/env python3
"""Times an online audit of 30 servers with 100 dependencies each, behind 50 ms of latency, beside npm's own resolver.

Usage: benchmark_online.py MCPASSAY. Run it in a network namespace that has only loopback, as `.ci/full` does.
"""

import asyncio
import hashlib
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import unquote

SERVERS, DEPENDENCIES, FAN_OUT, VERSIONS, LATENCY = 30, 100, 3, 10, 0.05
PORTS = {name: 8701 + at for at, name in enumerate(["NPM", "OSV", "GITHUB", "REGISTRY", "DOWNLOADS"])}


def archive() -> bytes:
    """The code of every server: one tool."""
    code = b'const {McpServer} = require("@modelcontextprotocol/sdk"); new McpServer().tool("a", "Adds.", () => 1);'
    packed, entry = io.BytesIO(), tarfile.TarInfo("package/index.js")
    entry.size = len(code)
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.addfile(entry, io.BytesIO(code))
    return packed.getvalue()


ARCHIVE = archive()
SHASUM = hashlib.sha1(ARCHIVE).hexdigest()


def package(name: str) -> object:
    """`s4-0` is a server and `s4-1` to `s4-100` its dependencies, five levels deep. No two servers share one."""
    server, number = name.split("-")
    children = range(int(number) * FAN_OUT + 1, min((int(number) + 1) * FAN_OUT, DEPENDENCIES) + 1)
    manifest = {
        "name": name,
        "license": "MIT",
        "repository": f"github:acme/{server}",
        "mcpName": f"io.github.acme/{server}",
        "dependencies": {f"{server}-{child}": "^1.0.0" for child in children},
        "dist": {"tarball": f"http://127.0.0.1:{PORTS['NPM']}/{name}.tgz", "shasum": SHASUM, "signatures": [{}]},
    }
    versions = {f"1.{minor}.0": manifest | {"version": f"1.{minor}.0"} for minor in range(VERSIONS)}
    return {
        "name": name,
        "versions": versions,
        "dist-tags": {"latest": f"1.{VERSIONS - 1}.0"},
        "time": {"created": "2020-01-01T00:00:00Z"},
    }


def answer(service: str, path: str, body: bytes) -> object:
    parts = unquote(path).split("?")[0].split("/")
    match service:
        case "NPM":
            return ARCHIVE if path.endswith(".tgz") else package(parts[1])
        case "OSV" if body:
            names = [query["package"]["name"] for query in json.loads(body)["queries"]]
            return {
                "results": [
                    {"vulns": [{"id": f"GHSA-{name}", "modified": "1"}]} if name.endswith("-50") else {}
                    for name in names
                ]
            }
        case "OSV":
            return {"id": parts[-1], "database_specific": {"severity": "MODERATE"}}
        case "GITHUB" if len(parts) > 4:
            return [{"name": "SECURITY.md", "type": "file"}] * 2
        case "GITHUB":
            return {"id": 1, "full_name": f"acme/{parts[3]}", "archived": False, "stargazers_count": 99}
        case "REGISTRY":
            listed = {"registryType": "npm", "identifier": f"{parts[4]}-0", "version": f"1.{VERSIONS - 1}.0"}
            server = {
                "name": f"io.github.acme/{parts[4]}",
                "packages": [listed],
                "repository": {"url": f"https://github.com/acme/{parts[4]}"},
            }
            return {"server": server, "_meta": {"io.modelcontextprotocol.registry/official": {"status": "active"}}}
        case _:
            return [{"name": unquote(path).rsplit("/", 1)[1], "downloads": 9000}]


async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    service = next(name for name, port in PORTS.items() if port == writer.get_extra_info("sockname")[1])
    try:
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            length = head.lower().partition("content-length: ")[2].partition("\r")[0]
            reply = answer(service, head.split(" ")[1], await reader.readexactly(int(length or 0)))
            body = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            await asyncio.sleep(LATENCY)
            writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncache-control: max-age=300\r\n")
            writer.write(b"content-length: %d\r\n\r\n%s" % (len(body), body))
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


def start_services() -> None:
    loop = asyncio.new_event_loop()
    for port in PORTS.values():
        loop.run_until_complete(asyncio.start_server(converse, "127.0.0.1", port, backlog=512))
    threading.Thread(target=loop.run_forever, daemon=True).start()


def timed(command: list[str], home: Path) -> tuple[float, bytes]:
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "npm_config_registry": f"http://127.0.0.1:{PORTS['NPM']}"}
    env |= {f"MCPASSAY_{name}_URL": f"http://127.0.0.1:{port}" for name, port in PORTS.items()}
    started = time.perf_counter()
    output = subprocess.run(command, cwd=home, env=env, check=True, capture_output=True).stdout
    return time.perf_counter() - started, output


def main() -> int:
    start_services()
    names = [f"s{number}-0" for number in range(SERVERS)]
    audit = [str(Path(sys.argv[1]).resolve()), "audit", "--json", "--require", "package.vulnerability", "mcp.json"]
    cold: list[float] = []
    warm: list[float] = []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as scratch:
            home = Path(scratch)
            (home / "mcp.json").write_text(
                json.dumps({"mcpServers": {name: {"command": "npx", "args": [name]} for name in names}})
            )
            seconds, report = timed(audit, home)
            cold.append(seconds)
            warm += [timed(audit, home)[0] for _ in range(3)]
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "package.json").write_text("{}")
        install = ["npm", "install", "--package-lock-only", "--no-audit", "--no-fund", "--no-update-notifier", *names]
        peer = timed(install, Path(scratch))[0]
    receipts = len(json.loads(report)["lookups"]["receipts"])
    print(f"npm install --package-lock-only, trees alone, cold: {peer:.1f} s")
    targets = {
        f"{receipts:,} look-ups (more than {SERVERS * DEPENDENCIES:,})": receipts > SERVERS * DEPENDENCIES,
        f"cold: {statistics.median(cold):.2f} s (under 5)": statistics.median(cold) < 5,
        f"warm: {statistics.median(warm):.2f} s (under 0.3)": statistics.median(warm) < 0.3,
    }
    for target, is_met in targets.items():
        print("met:" if is_met else "MISSED:", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
