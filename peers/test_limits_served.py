"""The limits of the catalog and the site, from both sides."""

import http.client
import json
import re
import socket
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from conftest import OFFICIAL, capped, serve
from test_limits import BASE, KIB, MIB, SEARCH, SYNC, answer, row, run, works, write


def ask(site, path, body=None, **headers):
    connection = http.client.HTTPConnection(site[7:], timeout=60)
    headers |= {"origin": site, "content-type": "application/json"}
    connection.request("POST" if body else "GET", path, body, headers)
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def play(site, **wish):
    return ask(site, "/playground/request", json.dumps({"url": f"{BASE}/1/1/0"} | wish))


def describing(size, count=1):
    """The address of a server whose tools have descriptions of that size."""

    def described(_, body):
        found = answer(f"/{count}/1/0", body)
        return found and (found[0], found[1].replace(b"Adds.", b"Adds. ".ljust(size - 4, b".") + b" End"))

    return serve(described) + "/mcp"


def refreshed(home, *urls):
    """Lists the servers a, aa and so on at these addresses and probes them. Gives what the catalog says of each."""
    names = [f"com.acme/{'a' * (at + 1)}" for at in range(len(urls))]
    remotes = [[{"type": "streamable-http", "url": url}] for url in urls]
    servers = [{"name": name, "version": "1.0.0", "remotes": own} for name, own in zip(names, remotes, strict=True)]
    lines = [json.dumps({"server": server, "_meta": {OFFICIAL: {"status": "active"}}}) for server in servers]
    write(home, {"r": "\n".join(lines)})
    works(home, f"{SYNC} r")
    run(home, "catalog refresh --allow-private 127.0.0.1")
    return [run(home, f"catalog show --offline --json {name}")[1] for name in names]


def test_a_requests_head_and_body(site):
    assert [ask(site, "/healthz", padding="a" * size)[0] for size in [31 * KIB, 33 * KIB]] == [200, 431]
    wish = json.dumps({"url": f"{BASE}/1/1/0"})
    assert [ask(site, "/playground/request", wish.ljust(256 * KIB + more))[0] for more in [0, 1]] == [200, 413]


def test_a_head_that_does_not_end(site):
    host, port = site[7:].split(":")
    late, silent = (socket.create_connection((host, int(port)), timeout=30) for _ in range(2))
    time.sleep(10)
    late.sendall(b"GET /healthz HTTP/1.0\r\nhost: localhost\r\n\r\n")
    assert b" 200 " in late.recv(100) and b" 200 " not in silent.recv(100)


def test_connections(site):
    host, port = site[7:].split(":")
    held = [socket.create_connection((host, int(port)), 3, (f"127.0.0.{at // 50 + 2}", 0)) for at in range(513)]
    for connection in held[511:]:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n")
    assert b" 200 " in held[511].recv(100)
    with pytest.raises((TimeoutError, ConnectionError)):
        held[512].recv(100)


def test_the_playgrounds_headers_and_answer(site):
    assert [play(site, headers={f"a{at}": "b" for at in range(count)})[0] for count in [8, 9]] == [200, 400]
    assert ["4 MiB" in play(site, url=describing(size))[1] for size in [4 * MIB - KIB, 4 * MIB]] == [False, True]


def test_the_playgrounds_conversations(site):
    arrived, released = threading.Semaphore(0), threading.Event()

    def slow(_, body):
        if b'"tools/list"' in body:
            arrived.release()
            released.wait(20)
        return answer("/1/1/0", body)

    url = serve(slow)
    with ThreadPoolExecutor(8) as pool:
        eight = [pool.submit(play, site, url=f"{url}/{at}") for at in range(8)]
        assert all(arrived.acquire(timeout=10) for _ in eight)
        assert play(site)[0] == 429
        released.set()
        assert [it.result()[0] for it in eight] == [200] * 8


@pytest.mark.parametrize("size", [2 * MIB - KIB, 2 * MIB])
def test_a_list_of_tools_is_kept_whole_up_to_2_mib(home, size):
    refreshed(home, describing(size))
    assert ("End" in works(home, "catalog show --offline --json com.acme/a", "t1_0")) == (size < 2 * MIB)


@pytest.mark.parametrize("size", [8 * MIB - 16 * KIB, 8 * MIB + 512 * KIB])
def test_the_replies_to_a_batch_of_probes(home, size):
    """The first 512 KiB of each conversation are not counted."""
    records = refreshed(home, *(f"{BASE}/1/1/{size + at}" for at in range(8)))
    assert any("we have room for" in it for it in records) == (size > 8 * MIB)
    assert all("t1_0" in it or "we have room for" in it for it in records)


@pytest.mark.parametrize("count", [20_000, 20_001])
def test_the_pages_of_a_sync(home, count):
    def page(path, _):
        number = int(cursor[1]) if (cursor := re.search(r"cursor=(\d+)", path)) else 1
        metadata = {"nextCursor": str(number + 1)} if number < count else {}
        return "application/json", json.dumps(
            {"servers": [json.loads(row(f"n{number}"))], "metadata": metadata}
        ).encode()

    home.env["MCPASSAY_REGISTRY_URL"] = serve(page)
    done = subprocess.run(capped("catalog", "sync"), env=home.env, capture_output=True, text=True, timeout=900)
    assert (done.returncode != 0, "more than 20000 pages" in done.stdout + done.stderr) == (count > 20_000,) * 2
    works(home, "catalog show --offline --json com.acme/n20000")


def test_checking_again(home, site):
    refreshed(home, describing(20))
    statuses = []
    for minutes in [0, 59, 2]:
        with closing(sqlite3.connect(next(home.folder.rglob("catalog.db")))) as database, database:
            database.execute("UPDATE budgets SET spent_until_us = spent_until_us - ?", [minutes * 60_000_000])
        statuses.append(ask(site, "/check-again/com.acme/a", "{}")[0])
    assert statuses == [200, 429, 200]


@pytest.mark.parametrize("count", [200, 201])
def test_the_tools_on_a_page(home, site, count):
    refreshed(home, describing(20, count))
    page = ask(site, "/servers/com.acme/a")[1]
    assert "t1_199" in page and ("has the other 1" in page) == (count > 200)


def test_the_words_of_a_server_and_of_a_query(home):
    write(home, {"r": row("a").replace("Keeps notes.", " ".join(f"w{at:04}x" for at in range(1100)))})
    works(home, f"{SYNC} r")
    known = [f"w{at:04}x" for at in range(12)]
    queries = [["w0900x"], ["w1099x"], [*known[:11], "absent"], [*known, "absent"]]
    assert ["com.acme/a" in works(home, f"{SEARCH} {' '.join(it)}") for it in queries] == [True, False, False, True]


def test_a_quotation(home):
    write(home, {"r": row("a")})
    works(home, f"{SYNC} r")
    line = f"catalog statement com.acme/a {BASE}/page "
    assert ["1000 bytes" in run(home, line + "a" * size)[1] for size in [1000, 1001]] == [False, True]
