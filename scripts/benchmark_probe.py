#!/usr/bin/env python3
"""Times `mcpassay probe --from` beside the official Python SDK's client, and on 20,000 endpoints.

Usage: benchmark_probe.py MCPASSAY PYTHON_WITH_SDK. Run it in a network namespace without a network, as `.ci/full` does.
"""

import asyncio
import collections
import json
import resource
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

PORT, ENDPOINTS, COMPARED, FILE_LIMIT = 4800, 20_000, 500, 1024
SCHEMA = {"type": "object", "properties": {"id": {"type": "string", "description": "The id of the record to look at."}}}
TOOLS = [
    {"name": f"get_{n}", "description": "Returns one record with its history.", "inputSchema": SCHEMA} for n in range(3)
]
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
RESULTS = {"initialize": HELLO, "tools/list": {"tools": TOOLS}}
SDK_CLIENT = """
import asyncio, sys, httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
async def main():
    async with httpx2.AsyncClient() as pool:
        for url in open(sys.argv[1]).read().split():
            async with Client(streamable_http_client(url, http_client=pool)) as client:
                print(len((await client.list_tools()).tools))
asyncio.run(main())
"""


class Run(NamedTuple):
    lines: list[str]
    wall: float
    cpu: float
    peak_mb: float


def answer(body: bytes) -> tuple[int, bytes]:
    message = json.loads(body or "{}")
    if "id" not in message:
        return (202 if body else 404), b""
    result = RESULTS.get(message["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    return 200, json.dumps({"jsonrpc": "2.0", "id": message["id"]} | reply).encode()


async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
            body = await reader.readexactly(int(head.partition("content-length: ")[2].partition("\r")[0] or 0))
            if " /silent " not in head:
                status, reply = answer(body)
                writer.write(
                    b"HTTP/1.1 %d X\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s"
                    % (status, len(reply), reply)
                )
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


def run(command: list[str], paths: list[str], home: Path) -> Run:
    """Runs a command on a file of URLs, each on an address of its own, under the usual limit of open files."""
    urls, usage = home / "urls", home / "usage"
    urls.write_text("".join(f"http://127.1.{n // 250}.{n % 250 + 1}:{PORT}/{path}\n" for n, path in enumerate(paths)))
    limited = ["prlimit", f"--nofile={FILE_LIMIT}", "/usr/bin/time", "--quiet", "-f", "%M", "-o", str(usage)]
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(
        [*limited, *command, urls], env={"HOME": str(home), "PATH": "/usr/bin"}, stdout=subprocess.PIPE, text=True
    )
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Run(done.stdout.splitlines(), wall, cpu, int(usage.read_text()) * 1024 / 1e6)


def added_ms(command: list[str], home: Path, mark: str) -> float:
    """The CPU time of one more probe, so that starting up counts for neither."""
    few, many = (run(command, ["mcp"] * count, home) for count in (10, 10 + COMPARED))
    if sum(mark in line for line in many.lines) != 10 + COMPARED:
        sys.exit(f"{command[0]} did not list every server")
    return (many.cpu - few.cpu) * 1000 / COMPARED


def main() -> int:
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    loop = asyncio.new_event_loop()
    loop.run_until_complete(asyncio.start_server(converse, "0.0.0.0", PORT, backlog=2048))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    probe = [sys.argv[1], "probe", "--json", "--allow-private", "127.0.0.0/8", "--from"]
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        ours, theirs = added_ms(probe, home, '"status":"working"'), added_ms([sys.argv[2], "-c", SDK_CLIENT], home, "3")
        crowd = run(probe, ["mcp" if n % 10 else "silent" for n in range(ENDPOINTS)], home)
    statuses = dict(collections.Counter(json.loads(line)["status"] for line in crowd.lines))
    targets = {
        f"{ours:.2f} ms a probe, and the SDK {theirs:.2f}: {theirs / ours:.0f} times less CPU (at least 10)": theirs
        >= 10 * ours,
        f"{statuses} (a tenth down)": statuses == {"working": ENDPOINTS * 9 // 10, "down": ENDPOINTS // 10},
        f"{ENDPOINTS:,} endpoints in {crowd.wall:.0f} s (under 120)": crowd.wall < 120,
        f"{crowd.peak_mb:.0f} MB (under 300)": crowd.peak_mb < 300,
    }
    for target, is_met in targets.items():
        print("met:" if is_met else "MISSED:", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
