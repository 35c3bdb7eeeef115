"""Tests beside real peers: registries, package managers, a proxy and other implementations. All run on loopback."""

import http.server
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

BINARY = Path(os.environ.get("MCPASSAY", "target/debug/mcpassay")).resolve()
NOWHERE = "http://127.0.0.1:9"
SERVICES = ["REGISTRY", "OSV", "GITHUB", "DOWNLOADS"]


def need(program):
    """The program's path. Without it the test is skipped by name, except in CI."""
    path = shutil.which(program)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}")
    return path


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


def serve(answer):
    """Serves answer(path, body), which gives (content type, bytes) or None for a 404. Returns the base URL."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def reply(self):
            found = answer(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            kind, body = found or ("text/plain", b"")
            self.send_response(200 if found else 404)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = reply

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 256

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
