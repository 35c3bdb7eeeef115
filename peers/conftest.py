"""Tests beside real peers: registries, package managers, a proxy and other implementations. All run on loopback."""

import http.server
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

BINARY = Path(os.environ.get("MCPASSAY", "target/debug/mcpassay")).resolve()
NOWHERE = "http://127.0.0.1:9"
OFFICIAL = "io.modelcontextprotocol.registry/official"
SERVICES = ["REGISTRY", "OSV", "GITHUB", "DOWNLOADS"]


def need(program):
    """The program's path. Without it the test is skipped by name, except in CI."""
    path = shutil.which(program)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}")
    return path


def capped(*arguments):
    """The command that runs mcpassay with at most 3 GB of memory."""
    return [need("prlimit"), "--data=3000000000", BINARY, *arguments]


def samples():
    """The folder of real advisories, registry rows and schemas, which are not in this repository."""
    if "MCPASSAY_SAMPLES" not in os.environ:
        pytest.skip("needs MCPASSAY_SAMPLES")
    return Path(os.environ["MCPASSAY_SAMPLES"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Home:
    """A scratch home, from which every address but loopback leads to a proxy that is not there."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {"HOME": str(folder), "PATH": os.environ["PATH"], "ALL_PROXY": NOWHERE, "NO_PROXY": "127.0.0.1"}
        self.env |= {f"MCPASSAY_{service}_URL": NOWHERE for service in SERVICES}

    def configure(self, *launches):
        servers = {line: {"command": line.split()[0], "args": line.split()[1:]} for line in launches}
        (self.folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))

    def json(self, *arguments):
        done = subprocess.run([BINARY, *arguments], cwd=self.folder, env=self.env, capture_output=True, timeout=120)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def tree(self, launch):
        """What mcpassay says that a launch installs, if it knows the whole tree."""
        self.configure(launch)
        bill = self.json("audit", "--format", "cyclonedx", "mcp.json")
        libraries = {(it["name"], it["version"]) for it in bill["components"] if it["type"] == "library"}
        return None if bill["compositions"] else libraries


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@pytest.fixture
def start():
    """Starts a program, waits until it listens on a port, and stops it after the test."""
    children = []

    def run(port, *command):
        children.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        for _ in range(600):
            try:
                return socket.create_connection(("127.0.0.1", port)).close()
            except OSError:
                time.sleep(0.1)
        pytest.fail(f"{command[0]} did not start")

    yield run
    for child in children:
        child.kill()
        child.wait()


def serve(answer, host="127.0.0.1"):
    """Serves answer(path, body), which gives (content type, bytes), a place to go to, or None. Returns the base URL."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def reply(self):
            found = answer(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            kind, body = found if isinstance(found, tuple) else ("text/plain", b"")
            self.send_response(307 if isinstance(found, str) else 200 if found else 404)
            if isinstance(found, str):
                self.send_header("Location", found)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = reply

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 256

    server = Server((host, 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://{host}:{server.server_port}"


def conform(home, *arguments):
    """Runs a scenario of the conformance suite, which must pass."""
    path = f"{Path(need('conformance')).parents[2] / 'node22/bin'}:{os.environ['PATH']}"
    env = home.env | {"PATH": path, "NO_PROXY": "localhost,127.0.0.1"}
    done = subprocess.run(
        [need("conformance"), *arguments], cwd=home.folder, env=env, capture_output=True, text=True, timeout=120
    )
    output = done.stdout + done.stderr
    assert done.returncode == 0 and re.search(r"Passed: [1-9]", output), output


@pytest.fixture
def site(home):
    """The address of a site without jobs, over the home's catalog."""
    settings = home.folder / ".config/mcpassay/mcpassay.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text("[site]\nrequests_per_minute=0\nactions_per_minute=0\nplayground_allow_private=['127.0.0.1']")
    command = capped("serve", "--no-jobs", "--quiet", "--listen", "127.0.0.1:0", "--allow-private", "127.0.0.1")
    env = home.env | {"NO_PROXY": "localhost,127.0.0.1"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as child:
        yield child.stdout.readline().split()[-1]
        child.terminate()


@pytest.fixture
def sdk_server(start):
    """The address of a server on the Python SDK."""
    port, python = free_port(), Path(need("mcp")).with_name("python")
    start(port, python, Path(__file__).with_name("sdk_server.py"), str(port), "streamable-http")
    return f"http://127.0.0.1:{port}/mcp"


@pytest.fixture
def probed(home, sdk_server):
    """Fills the home's catalog with that server, and gives its name."""
    remotes = [{"type": "streamable-http", "url": sdk_server}]
    server = {"name": "com.acme/words", "version": "1.0.0", "description": "Knows words.", "remotes": remotes}
    official = {"status": "active", "publishedAt": "2026-06-01T00:00:00Z"}
    page = json.dumps({"servers": [{"server": server, "_meta": {OFFICIAL: official}}]}).encode()
    home.env["MCPASSAY_REGISTRY_URL"] = serve(lambda *_: ("application/json", page))
    for command in ["sync", "refresh", "rank"]:
        home.json("catalog", command, "--json", "--allow-private", "127.0.0.1")
    return server["name"]
