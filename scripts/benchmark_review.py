#!/usr/bin/env python3
"""Times `mcpassay review --offline` beside Semgrep with mcp-audit's rules, and fails if a target is missed.

Usage: benchmark_review.py fetch RELEASES
       benchmark_review.py run RELEASES MCPASSAY SEMGREP RULES

`fetch` unpacks the releases below into the folder RELEASES, one folder each; none is installed or run.
`run` takes whatever folders are there. Run it in a network namespace without a network, as `.ci/full` does.
"""

import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmark import Cost, median, run_once

# The releases of 24 published advisories, their fixes, and 15 ordinary servers.
NPM = """
@apify/actors-mcp-server@0.9.11 @apify/actors-mcp-server@0.9.22 @brave/brave-search-mcp-server@2.1.4
@executeautomation/database-server@1.1.0 @idachev/mcp-javadc@1.2.4 @mobilenext/mobile-mcp@0.0.48
@mobilenext/mobile-mcp@0.0.58 @modelcontextprotocol/server-everything@2026.8.31
@modelcontextprotocol/server-filesystem@2025.3.28 @modelcontextprotocol/server-filesystem@2025.7.1
@modelcontextprotocol/server-filesystem@2026.8.31 @modelcontextprotocol/server-github@2025.4.8
@modelcontextprotocol/server-memory@2026.8.31 @notionhq/notion-mcp-server@2.5.2 @playwright/mcp@0.0.36
@playwright/mcp@0.0.40 @upstash/context7-mcp@4.1.1 figma-developer-mcp@0.6.0 figma-developer-mcp@0.6.4
firecrawl-mcp@3.26.0 mcp-searxng@1.7.0 mcp-searxng@1.8.0 mcp-server-kubernetes@2.9.6 mcp-server-kubernetes@3.3.0
mcp-server-kubernetes@4.1.2 tavily-mcp@0.2.22
""".split()
PYPI = """
adx-mcp-server==1.1.0 awslabs-aws-documentation-mcp-server==1.2.3 chroma-mcp==0.2.6 dbt-mcp==1.17.0 dbt-mcp==1.17.1
doris-mcp-server==0.6.0 doris-mcp-server==0.6.1 excel-mcp-server==0.1.7 excel-mcp-server==0.1.8 kubectl-mcp-tool==1.2.0
kubectl-mcp-tool==1.3.0 mcp-atlassian==0.13.1 mcp-atlassian==0.17.0 mcp-clickhouse==0.7.0 mcp-kubernetes-server==0.1.11
mcp-kubernetes-server==0.1.12 mcp-neo4j-cypher==0.3.1 mcp-neo4j-cypher==0.4.0 mcp-pinot-server==3.0.1
mcp-pinot-server==3.1.0 mcp-server-fetch==2026.10.24 mcp-server-git==2025.11.25 mcp-server-git==2025.12.18
mcp-server-qdrant==0.8.1 mcp-server-time==2026.10.19 meta-ads-mcp==1.0.113 meta-ads-mcp==1.0.115 qwed-mcp==0.1.0
qwed-mcp==0.2.1 stata-mcp==1.18.2 stata-mcp==1.19.0 windows-mcp==0.7.4 windows-mcp==0.7.5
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


def in_turns(peer: list[str], ours: list[str], home: Path) -> tuple[float, list[Cost]]:
    """The peer's CPU ms, and our runs. A machine's speed drifts, so the peer is paused for one of ours every 4 s."""
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    runs: list[Cost] = []
    child = subprocess.Popen(peer, cwd=home, env=env, start_new_session=True, stderr=subprocess.DEVNULL)
    while True:
        time.sleep(4)
        has_ended, status, usage = os.wait4(child.pid, os.WNOHANG)
        if has_ended:
            assert status == 0, "the peer failed"
            return (usage.ru_utime + usage.ru_stime) * 1000, runs
        os.killpg(child.pid, signal.SIGSTOP)
        try:
            runs.append(run_once(ours, home, exits=(1,)))
        finally:
            os.killpg(child.pid, signal.SIGCONT)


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
        (home / "list.txt").write_text("".join(f"{folder}\n" for folder in folders))
        listed = [binary, "review", "--offline", "--json", "-o", "all.jsonl", "--from", "list.txt"]
        quiet = ["--quiet", "--no-git-ignore", "--metrics=off", "--disable-version-check", "-j", "1", "--timeout=0"]
        peer = [semgrep, "scan", "--config", rules, "--json", "-o", "theirs.json", *quiet, "releases"]
        theirs, runs = in_turns(peer, listed, home)
        together = Cost(*(statistics.mean(column) for column in zip(*runs, strict=True)))
        reviewed = sum("result" in json.loads(line) for line in (home / "all.jsonl").read_text().splitlines())
        scanned = len(json.loads((home / "theirs.json").read_text())["paths"]["scanned"])
        write_bundle(home / "bundle")
        bundle = review(home / "bundle", 1)
        is_found = any(flow["kind"] == "flaw" for flow in json.loads((home / "ours.json").read_text())["flows"])

    cpu, walls = sum(cost.cpu_ms for cost in ours), [cost.wall_ms for cost in ours]
    ratio, typical = theirs / together.cpu_ms, statistics.median(walls)
    print(f"mcpassay: {reviewed} releases in one run, {together.cpu_ms / 1000:.2f} s CPU, {together.peak_mb:.0f} MB")
    print(f"mcpassay: one run for each, {cpu / 1000:.2f} s CPU, slowest {max(walls):.0f} ms")
    print(f"Semgrep: {scanned} files in one run, {theirs / 1000:.1f} s CPU, in turns with {len(runs)} of ours")
    targets = {
        f"{ratio:.1f} times less CPU (at least 20)": ratio >= 20 and reviewed == len(folders),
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
