"""Behind a company's intercepting proxy. It answers by itself, and connects nowhere."""

import shutil

from conftest import free_port, need

ADDON = """
import json
from mitmproxy import http

def http_connect(flow):
    if flow.request.host.startswith("blocked"):
        flow.response = http.Response.make(403)

def request(flow):
    document = {"name": "notes", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"license": "MIT"}}}
    flow.response = http.Response.make(200, json.dumps(document))
"""


def test_an_intercepting_proxy(home, start):
    port, addon, folder = free_port(), home.folder / "addon.py", home.folder / "proxy"
    addon.write_text(ADDON)
    settings = [f"confdir={folder}", "connection_strategy=lazy", "upstream_cert=false", "proxyauth=dev:opensesame"]
    flags = [word for setting in settings for word in ("--set", setting)]
    start(port, need("mitmdump"), "--listen-host", "127.0.0.1", "-p", str(port), "-s", addon, *flags)
    authority = str(folder / "mitmproxy-ca-cert.pem")
    home.env |= {"HTTPS_PROXY": f"http://dev:opensesame@127.0.0.1:{port}", "MCPASSAY_NPM_URL": "https://mirror.invalid"}

    def licence_check(*flags):
        shutil.rmtree(home.folder / ".cache", ignore_errors=True)
        report = home.json("check", "--json", *flags, "npm:notes")
        assert "opensesame" not in str(report)
        return report["recordChecks"]["checks"][5]

    untrusted = licence_check()
    assert untrusted["outcome"] == "not_checked" and "certificate" in untrusted["reason"]
    assert licence_check("--ca-file", authority)["outcome"] == "met"
    home.env["SSL_CERT_FILE"] = authority
    assert licence_check()["outcome"] == "met"
    home.env["MCPASSAY_NPM_URL"] = "https://blocked.invalid"
    assert licence_check()["outcome"] == "not_checked"

    # The proxy could reach what we refuse to, so a name that is private here never gets to it.
    home.env |= {"HTTP_PROXY": home.env["HTTPS_PROXY"]}
    home.configure(f"docker run localhost:{port}/notes")
    assert "is a private address" in str(home.json("audit", "--json", "mcp.json")["servers"][0]["not_checked"])
