"""Our CVSS scores equal those of the Python `cvss` package."""

import json
import random

import cvss
from conftest import samples, serve

V3 = "AV:NALP AC:LH PR:NLH UI:NR S:UC C:NLH I:NLH A:NLH"
V4 = "AV:NALP AC:LH AT:NP PR:NLH UI:NPA VC:HLN VI:HLN VA:HLN SC:HLN SI:HLN SA:HLN E:XAPU"


def expected(record):
    ratings = record.get("severity", []) + [
        it for affected in record.get("affected", []) for it in affected.get("severity", [])
    ]
    vectors = {rating["type"]: rating["score"] for rating in reversed(ratings)}
    if "CVSS_V4" in vectors:
        return float(cvss.CVSS4(vectors["CVSS_V4"]).base_score)
    return float(cvss.CVSS3(vectors["CVSS_V3"]).base_score) if "CVSS_V3" in vectors else None


def our_scores(home, records):
    """Serves each record as the one advisory of a package of its own."""

    def answer(path, body):
        if path == "/v1/querybatch":
            hit = records[int(json.loads(body)["queries"][0]["package"]["name"][1:])]
            document = {"results": [{"vulns": [{"id": hit["id"], "modified": "1"}]}]}
        elif path.startswith("/v1/vulns/"):
            document = next(record for record in records if path.endswith("/" + record["id"]))
        else:
            document = {"name": path[1:], "versions": {"1.0.0": {}}}
        return "application/json", json.dumps(document).encode()

    home.env |= dict.fromkeys(["MCPASSAY_NPM_URL", "MCPASSAY_OSV_URL"], serve(answer))
    home.configure(*(f"npx p{at}" for at in range(len(records))))
    bill = home.json("audit", "--format", "cyclonedx", "mcp.json")
    return {it["id"]: it["ratings"][0].get("score") for it in bill["vulnerabilities"]}


def test_real_records(home):
    records = [json.loads(path.read_text()) for path in sorted((samples() / "osv").glob("*.json"))]
    standing = [record for record in records if "withdrawn" not in record]
    assert len(records) > len(standing) > 50
    assert our_scores(home, records) == {record["id"]: expected(record) for record in standing}
    gaps = [gap for server in home.json("audit", "--json", "mcp.json")["servers"] for gap in server["not_checked"]]
    assert not [gap for gap in gaps if gap["check_id"] == "package.vulnerability"], "every record parses"


def test_generated_vectors(home):
    rng, records = random.Random(1), []
    for at in range(600):
        kind, prefix, metrics = [("CVSS_V3", "CVSS:3.0", V3), ("CVSS_V3", "CVSS:3.1", V3), ("CVSS_V4", "CVSS:4.0", V4)][
            min(at % 4, 2)
        ]
        parts = [f"{name}:{rng.choice(values)}" for name, values in (metric.split(":") for metric in metrics.split())]
        records.append({"id": f"TEST-{at}", "severity": [{"type": kind, "score": "/".join([prefix, *parts])}]})
    assert our_scores(home, records) == {record["id"]: expected(record) for record in records}
