"""The site beside the conformance suite, schemathesis, the registry's own description, and our own probe."""

import json
import subprocess
import sys
import urllib.parse
import urllib.request
from pathlib import Path

import jsonschema
import pytest
import yaml
from conftest import conform, need, samples

MODERN, LEGACY = "2026-07-28", "2025-11-25"
CALLING = "tools_call http-standard-headers http-custom-headers http-invalid-tool-headers \
    sep-2322-client-request-state json-schema-2020-12-preservation"
SERVING = "tools-list dns-rebinding-protection http-header-validation server-sse-multiple-streams server-stateless \
    http-custom-header-server-validation caching"
# These need the suite's own diagnostic tools.
EXCUSED = "server-rejects-undeclared-capability missing-capability-http-400 server-no-log-without-loglevel \
    http-server-no-independent-requests-on-stream server-sends-tools-list-changed-on-subscription"
# Lists that a server with only tools does not have.
NOT_OFFERED = "prompts resources resources-templates"


def scenarios(legacy, modern):
    pairs = [(name, LEGACY) for name in legacy.split()] + [(name, MODERN) for name in modern.split()]
    return pytest.mark.parametrize(("scenario", "revision"), pairs)


@scenarios("tools_call sse-retry", CALLING)
def test_the_playground_conforms(home, site, scenario, revision):
    command = f"{sys.executable} {Path(__file__).with_name('playground_client.py')} {site}"
    conform(home, "client", "--command", command, "--scenario", scenario, "--spec-version", revision)


@scenarios("server-initialize ping tools-list dns-rebinding-protection", SERVING)
def test_the_mcp_server_conforms(home, site, scenario, revision):
    excused = [f"server-stateless:sep-2575-{check}" for check in EXCUSED.split()]
    excused += [f"caching:sep-2549-{kind}-list-caching-hints" for kind in NOT_OFFERED.split()]
    (home.folder / "excused.yml").write_text(json.dumps({"server": excused}))
    flags = ["--scenario", scenario, "--spec-version", revision, "--expected-failures", "excused.yml"]
    conform(home, "server", "--url", f"{site}/mcp", *flags)


def test_our_own_probe_finds_nothing_in_the_mcp_server(home, site):
    report = home.json("probe", "--json", f"{site}/mcp")
    assert report["revisions"] == [MODERN, LEGACY] and len(report["tools"]) == 2
    assert [it["severity"] for it in report["findings"] if it["check_id"] == "tools.description"] == ["note"]


def test_schemathesis_finds_no_fault(home, probed, site):
    (home.folder / "schemathesis.toml").write_text(f'[parameters]\n"path.name" = "{probed}"')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    for settings in [[], ["--config-file", "/dev/null"]]:
        command = [need("schemathesis"), *settings, "run", f"{site}/api/v1/openapi.json", "--checks", checks]
        command += ["--max-examples", "40", "--seed", "1", "--phases", "coverage,fuzzing"]
        done = subprocess.run(command, cwd=home.folder, env=home.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


def test_real_rows_are_served_as_the_registry_describes(home, site):
    home.json("catalog", "sync", "--json", "--from", samples() / "registry-snapshot.jsonl.gz")
    description = yaml.safe_load((samples() / "schemas/registry-openapi.yaml").read_text())
    validator = jsonschema.Draft202012Validator(description | {"$ref": "#/components/schemas/ServerList"})
    cursor, count, errors = "", 0, []
    while cursor is not None:
        page = json.load(urllib.request.urlopen(f"{site}/v0.1/servers?limit=100&cursor={urllib.parse.quote(cursor)}"))
        errors += [(list(error.path)[2:], error.message[-90:]) for error in validator.iter_errors(page)]
        cursor, count = page["metadata"].get("nextCursor"), count + len(page["servers"])
    assert (count, errors) == (2844, [])
