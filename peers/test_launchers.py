"""Real launchers and proxies, from a registry on loopback that holds only the archives that are to be read."""

import base64
import hashlib
import json
import os
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import unquote

import pytest
from conftest import serve

JSON = "application/json"


def archives(ending):
    if "MCPASSAY_LAUNCHERS" not in os.environ:
        pytest.skip("needs MCPASSAY_LAUNCHERS")
    return sorted(Path(os.environ["MCPASSAY_LAUNCHERS"]).glob(f"*{ending}"))


def npm_registry():
    """Each package that is not among the archives is one release without code, which fits any range."""
    manifests, files = {}, {f"/-/{path.name}": path.read_bytes() for path in archives(".tgz")}
    for path in archives(".tgz"):
        with tarfile.open(path) as archive:
            manifest = json.load(archive.extractfile("package/package.json"))
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(path.read_bytes()).digest()).decode()
        manifests[manifest["name"]] = (manifest, path.name, integrity)
    lowest = {}
    for manifest, *_ in manifests.values():
        for name, bounds in (manifest.get("dependencies", {}) | manifest.get("peerDependencies", {})).items():
            lowest.setdefault(name, set()).add(bounds.split()[0].lstrip("^~>="))

    def answer(path, _):
        name = unquote(path[1:])
        if path in files:
            return "application/octet-stream", files[path]
        versions = {version: {"name": name, "version": version} for version in sorted(lowest.get(name, []))}
        if name in manifests:
            manifest, file, integrity = manifests[name]
            versions = {
                manifest["version"]: manifest | {"dist": {"tarball": f"{url}/-/{file}", "integrity": integrity}}
            }
        document = {"name": name, "versions": versions, "dist-tags": {"latest": max(versions, default="")}}
        return JSON, json.dumps(document).encode()

    url = serve(answer)
    return url


def python_index():
    """Only the launcher's own requirements are kept, so that the index needs no other project."""
    pages = {}
    for path in archives(".whl"):
        name, version = path.name.split("-")[:2]
        with zipfile.ZipFile(path) as wheel:
            lines = wheel.read(f"{name}-{version}.dist-info/METADATA").decode().split("\n\n")[0].splitlines()
        required = [line.split(": ")[1] for line in lines if line.startswith("Requires-Dist: mcp-for-")]
        name, hashes = name.replace("_", "-"), {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
        page = {"name": name, "meta": {"api-version": "1.1"}}
        page["files"] = [{"filename": path.name, "url": f"/{path.name}", "hashes": hashes}]
        info = {"info": {"version": version, "requires_dist": required}}
        pages[f"/simple/{name}/"] = ("application/vnd.pypi.simple.v1+json", json.dumps(page).encode())
        pages[f"/pypi/{name}/{version}/json"] = (JSON, json.dumps(info).encode())
        pages[f"/{path.name}"] = ("application/octet-stream", path.read_bytes())
    return serve(lambda path, _: pages.get(path))


def no_advisories(_, body):
    return JSON, json.dumps({"results": [{} for _ in json.loads(body or "{}").get("queries", [])]}).encode()


@pytest.mark.parametrize(
    ("target", "holder", "count", "some_tools"),
    [
        ("npm:@supabase/mcp-server-supabase@0.13.0", "@supabase/mcp-utils", 34, {"execute_sql", "list_projects"}),
        ("npm:mongodb-mcp-server@3.3.0", "@mongodb-js/mcp-tools-mongodb", 53, {"find", "atlas-list-clusters"}),
        ("pypi:blender-mcp@2.0.0", "mcp-for-blender", 14, {"execute_blender_code", "get_scene_info"}),
    ],
)
def test_a_launcher_lists_its_tools_and_gets_a_verdict(home, target, holder, count, some_tools):
    home.env["MCPASSAY_NPM_URL"], home.env["MCPASSAY_PYPI_URL"] = npm_registry(), python_index()
    home.env["MCPASSAY_OSV_URL"] = serve(no_advisories)
    report = home.json("review", "--json", target)
    tools = {tool["name"] for tool in report["tools"]}
    assert holder in [it["name"] for it in report["target"]["followed"]], report["tool_gaps"]
    assert some_tools <= tools and len(tools) == count
    assert report["result"]["verdict"] != "INCOMPLETE", report["obstacles"]


@pytest.mark.parametrize(
    ("archive", "by", "url"),
    [
        ("stripe-mcp-", "sdk_client", "https://mcp.stripe.com/"),
        ("21st-dev-magic-", "requests", "https://21st.dev/api/mcp"),
    ],
)
def test_a_proxy_is_named_with_its_address(home, archive, by, url):
    [path] = [path for path in archives(".tgz") if path.name.startswith(archive)]
    report = home.json("review", "--offline", "--json", str(path))
    proxy = report["target"]["proxy"]
    assert (proxy["by"], proxy["url"], report["result"]["verdict"]) == (by, url, "INCOMPLETE")
