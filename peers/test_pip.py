"""Our trees equal pip's own, from an index on loopback."""

import html
import io
import json
import platform
import subprocess
import sys
import zipfile

import pytest
from conftest import serve

# Name, version, requirements, and attributes of its link.
RELEASES = [
    ("leaf", "1.0", [], ""),
    ("leaf", "1.5", [], ""),
    ("leaf", "1.9", [], 'data-yanked="broken"'),
    ("leaf", "2.0", [], ""),
    ("leaf", "3.0rc1", [], ""),
    ("future", "1.0", [], ""),
    ("future", "2.0", [], f'data-requires-python="{html.escape(">=4")}"'),
    ("early", "0.1b1", [], ""),
    ("middle", "1.0", ["leaf<2"], ""),
    ("middle", "2.0", ["leaf>=2", 'future; extra == "more"', 'middle[more]; extra == "all"'], ""),
    ("plain", "1.0", ["Leaf", "future", "early>=0.1b1", 'absent; sys_platform == "plan9"'], ""),
    ("backtracks", "1.0", ["middle", "leaf<2"], ""),
    ("extras", "1.0", ["middle[all]", 'early>=0.1b1; extra == "own"'], ""),
    ("pins-yanked", "1.0", ["leaf==1.9"], ""),
    ("impossible", "1.0", ["middle>=2", "leaf<2"], ""),
]


@pytest.fixture(scope="module")
def index():
    files, pages = {}, {}
    for name, version, requirements, attributes in RELEASES:
        stem, wheel = f"{name.replace('-', '_')}-{version}", io.BytesIO()
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        lines += [f"Provides-Extra: {extra}" for extra in ["more", "all", "own"]]
        metadata = "\n".join(lines + [f"Requires-Dist: {line}" for line in requirements]) + "\n"
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr(f"{stem}.dist-info/METADATA", metadata)
            archive.writestr(
                f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
            )
        file = f"{stem}-py3-none-any.whl"
        files |= {f"/files/{file}": wheel.getvalue(), f"/files/{file}.metadata": metadata.encode()}
        link = f'<a href="../../files/{file}" data-core-metadata="true" {attributes}>{file}</a>'
        pages[f"/simple/{name}/"] = pages.get(f"/simple/{name}/", b"<!DOCTYPE html>") + link.encode()
    return serve(lambda path, _: ("text/html", (pages | files)[path]) if path in pages | files else None) + "/simple"


@pytest.mark.parametrize(
    "wanted", ["plain", "backtracks", "extras", "extras[own]", "pins-yanked", "middle<2", "impossible"]
)
def test_trees_equal_pips(home, index, wanted):
    home.env |= {"PIP_INDEX_URL": index, "MCPASSAY_PYTHON": platform.python_version()}
    flags = ["--dry-run", "--ignore-installed", "--quiet", "--disable-pip-version-check", "--report", "-"]
    done = subprocess.run([sys.executable, "-m", "pip", "install", *flags, wanted], env=home.env, capture_output=True)
    assert (done.returncode != 0) == (wanted == "impossible"), done.stderr
    installed = json.loads(done.stdout)["install"] if done.returncode == 0 else []
    pips = {(it["metadata"]["name"], it["metadata"]["version"]) for it in installed} or None
    assert home.tree(f"uvx {wanted}") == pips
