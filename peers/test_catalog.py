"""The catalog loads real rows of the registry."""

import gzip
import json

import pytest
from conftest import OFFICIAL, samples


@pytest.mark.parametrize("name", ["snapshot", "names-2026-06", "all-versions-2025-12"])
def test_every_latest_row_is_listed(home, name):
    path = samples() / f"registry-{name}.jsonl.gz"
    rows = [json.loads(line) for line in gzip.open(path)]
    is_listed = [row["_meta"][OFFICIAL]["isLatest"] and row["_meta"][OFFICIAL]["status"] != "deleted" for row in rows]
    due = {row["server"]["name"] for row, listed in zip(rows, is_listed, strict=True) if listed}
    report = home.json("catalog", "sync", "--json", "--from", path)
    assert (report["servers"], report["sources"][0]["rows"]["bad"]) == (len(due), 0)
    assert home.json("catalog", "sync", "--json", "--from", path)["sources"][0]["rows"]["added"] == 0
