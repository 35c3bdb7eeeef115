#!/usr/bin/env python3
"""Reviews GitHub's and Grafana's servers beside Semgrep, and fails if a target is missed.

Usage: benchmark_go.py REPOSITORIES MCPASSAY SEMGREP

REPOSITORIES holds a bare clone of each as OWNER+NAME/repo. Nothing of them is built or run.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmark import median, run_once

# Each server's commit, the part of its README that lists its tools, and how a tool is written there.
SERVERS = {
    "github+github-mcp-server": (
        "64a49f34d076b6f5917dae1424521d43c7bcae84",
        r"<!-- START AUTOMATED TOOLS -->.*<!-- END AUTOMATED TOOLS -->",
        r"^- \*\*(\w+)\*\* - ",
    ),
    "grafana+mcp-grafana": ("c6e492b39f493f7e5856eb4ab419bc918b083716", r"\n\| Tool  .*?\n\n", r"^\| `(\w+)` "),
}


def holds(name: str, repositories: Path, binary: str, semgrep: str, home: Path) -> bool:
    commit, section, row = SERVERS[name]
    folder = home / name
    folder.mkdir()
    archive = subprocess.check_output(["git", "-C", str(repositories / name / "repo"), "archive", commit])
    subprocess.run(["tar", "-x", "-C", str(folder)], input=archive, check=True)
    review = [binary, "review", "--offline", "--json", "-o", "ours.json", name]
    ours = median([run_once(review, home) for _ in range(3)])
    quiet = ["--quiet", "--no-git-ignore", "--metrics=off", "--disable-version-check", "-j", "1"]
    search = ["-l", "go", "-e", "$F(..., $A + $B, ...)", "--exclude", "*_test.go"]
    theirs = run_once([semgrep, "scan", *search, *quiet, name], home)
    report = json.loads((home / "ours.json").read_text())
    documented = set(re.findall(row, re.findall(section, (folder / "README.md").read_text(), re.S)[0], re.M))
    found = documented & {tool["name"] for tool in report["tools"]}
    in_code = [it for it in report["findings"] if it["check_id"].startswith("source.")]
    flaws = sum(it["metadata"]["checklist_id"] != "SR-1.9" and it["severity"] != "note" for it in in_code)
    print(f"{name}: {len(found)} of {len(documented)} documented tools, {len(report['tools'])} in all, {flaws} flaws")
    for tool, cost in (("mcpassay", ours), ("Semgrep, one pattern", theirs)):
        print(f"  {tool}: {cost.wall_ms / 1000:.1f} s, {cost.cpu_ms / 1000:.1f} s CPU, {cost.peak_mb:.0f} MB")
    return len(found) >= 0.95 * len(documented) > 0 and not flaws and ours.wall_ms < 5000 and ours.peak_mb < 1000


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    repositories, binary, semgrep = (Path(it).absolute() for it in sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        missed = [name for name in SERVERS if not holds(name, repositories, str(binary), str(semgrep), Path(scratch))]
    if missed:
        sys.exit(f"missed (95% of the tools, no flaw, under 5 s and 1,000 MB): {', '.join(missed)}")


if __name__ == "__main__":
    main()
