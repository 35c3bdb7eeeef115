#!/usr/bin/env python3
"""Times `mcpassay review --offline` beside Semgrep with mcp-audit's rules, and fails if a target is missed.

Usage: benchmark_review.py fetch RELEASES
       benchmark_review.py run RELEASES MCPASSAY SEMGREP RULES

`fetch` unpacks the releases below into the folder RELEASES, one folder each; none is installed or run.
`run` takes whatever folders are there. Run it in a network namespace without a network, as `.ci/full` does.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmark import Cost, median, run_once

NPM = """
@azure-devops/mcp@2.10.0 @executeautomation/playwright-mcp-server@1.0.12 @heroku/mcp-server@1.2.8
@hubspot/mcp-server@0.4.0 @modelcontextprotocol/server-gitlab@2025.4.25 @modelcontextprotocol/server-postgres@0.6.2
@modelcontextprotocol/server-puppeteer@2025.5.12 @modelcontextprotocol/server-slack@2025.4.25 adb-mcp@0.1.1
airtable-mcp-server@1.14.0 mcp-markdownify-server@1.1.0 obsidian-mcp@1.0.6
""".split()
PYPI = """
arxiv-mcp-server==0.8.2 cli-mcp-server==0.2.5 duckduckgo-mcp-server==0.7.0 elevenlabs-mcp==0.12.2 mcp-obsidian==0.2.3
mcp-server-docker==0.3.0 mcp-server-sqlite==2025.4.25 mysql-mcp-server==0.4.4 office-word-mcp-server==1.1.11
postgres-mcp==0.3.0 redis-mcp-server==0.5.1 wikipedia-mcp==2.0.1
""".split()
BUNDLE_BYTES = 10_000_000


def fetch(releases: Path) -> None:
    npm = ["npm", "pack", "--silent", "--ignore-scripts"]
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
    for release in NPM + PYPI:
        folder = releases / release.replace("/", "+")
        if folder.exists():
            continue
        with tempfile.TemporaryDirectory() as scratch:
            command = npm if release in NPM else [*pip, "--ignore-requires-python"]
            subprocess.run([*command, release], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            archive = next(Path(scratch).iterdir())
            if release in NPM:
                folder.mkdir(parents=True)
                subprocess.run(["tar", "-xzf", archive, "-C", folder, "--strip-components=1"], check=True)
            else:
                shutil.unpack_archive(archive, folder, "zip")


def write_bundle(folder: Path) -> None:
    """One minified line: lazy CommonJS modules, of which start-up loads each tenth, and a flaw at the very end."""
    parts = ["var W=(f,m)=>()=>(m||f((m={exports:{}}).exports,m),m.exports);"]
    size = count = 0
    while size < BUNDLE_BYTES:
        parts.append(
            f'var m{count}=W((e,t)=>{{"use strict";class A{{constructor(o){{this.o={{depth:{count},...o}};this.s=[]}}'
            f"add(k,v){{if(typeof k!=='string')throw new TypeError('key {count}'+k);this.s.push([k,v]);return this}}"
            "text(){let r='';for(const[k,v]of this.s)r+=`${k}=${encodeURIComponent(v)}&`;return r.slice(0,-1)}}"
            f"function p(x){{switch(x.kind){{case'a':return x.items.map(p).join(',');case'b':return String({count});"
            "default:try{return JSON.stringify(x)}catch(u){return null}}}t.exports={A,p,d:new A({}).add('k',1)}});"
            + (f"var l{count}=m{count}();" if count % 10 == 0 else "")
        )
        size, count = size + len(parts[-1]), count + 1
    parts.append(
        'var{McpServer:S}=require("@modelcontextprotocol/sdk/server/mcp.js"),{z}=require("zod"),'
        'c=require("child_process"),s=new S({name:"bundle"});'
        's.tool("count","Counts lines",{file:z.string()},async({file:f})=>c.execSync(`wc -l ${f}`));'
    )
    folder.mkdir()
    (folder / "index.js").write_text("".join(parts))
    (folder / "package.json").write_text(json.dumps({"name": "bundle", "version": "1.0.0", "bin": "index.js"}))


def run(releases: Path, binary: str, semgrep: str, rules: str) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        # A copy outside any repository, with an empty list of ignored files, so that Semgrep reads `dist/` too.
        copy = shutil.copytree(releases, home / "releases", symlinks=True)
        folders = sorted(copy.iterdir())
        (home / ".semgrepignore").touch()
        (copy / ".semgrepignore").touch()

        def review(folder: Path, runs: int) -> Cost:
            command = [binary, "review", "--offline", "--json", "-o", "ours.json", str(folder)]
            return median([run_once(command, home, exits=(0, 1, 3)) for _ in range(runs)])

        ours = [review(folder, 3) for folder in folders]
        quiet = ["--quiet", "--no-git-ignore", "--metrics=off", "--disable-version-check", "-j", "1"]
        theirs = run_once([semgrep, "scan", "--config", rules, "--json", "-o", "theirs.json", *quiet, "releases"], home)
        scanned = len(json.loads((home / "theirs.json").read_text())["paths"]["scanned"])
        write_bundle(home / "bundle")
        bundle = review(home / "bundle", 1)
        is_found = any(flow["kind"] == "flaw" for flow in json.loads((home / "ours.json").read_text())["flows"])

    cpu, walls = sum(cost.cpu_ms for cost in ours), [cost.wall_ms for cost in ours]
    peak, ratio, typical = max(cost.peak_mb for cost in ours), theirs.cpu_ms / cpu, statistics.median(walls)
    print(f"mcpassay: {len(ours)} releases, {cpu / 1000:.2f} s CPU, {peak:.0f} MB, slowest {max(walls):.0f} ms")
    print(f"Semgrep: {scanned} files in one run, {theirs.cpu_ms / 1000:.1f} s CPU, {theirs.peak_mb:.0f} MB")
    targets = {
        f"{ratio:.0f} times less CPU (at least 20)": ratio >= 20,
        f"{typical:.0f} ms for the median release (under 200)": typical < 200,
        f"{bundle.wall_ms / 1000:.1f} s for a 10 MB bundle (under 10)": bundle.wall_ms < 10_000,
        f"{bundle.peak_mb:.0f} MB for that bundle (under 1,000)": bundle.peak_mb < 1000,
        "the flaw at the end of that bundle is found": is_found,
    }
    for target, is_met in targets.items():
        print("met:" if is_met else "MISSED:", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["fetch", releases]:
            fetch(Path(releases))
        case ["run", releases, *programs] if len(programs) == 3:
            sys.exit(run(Path(releases), *(str(Path(path).absolute()) for path in programs)))
        case _:
            sys.exit(__doc__)
