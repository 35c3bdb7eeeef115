"""A review's reports are read by other programs: the SARIF schema, and Poppler for the PDF."""

import json
import subprocess
from pathlib import Path

import jsonschema
from conftest import BINARY, need, samples

SERVER = Path(__file__).resolve().parent.parent / "examples/server"


def test_sarif_with_code_flows(home):
    log = home.json("review", "--offline", "--format", "sarif", str(SERVER))
    assert any("codeFlows" in result for result in log["runs"][0]["results"])
    jsonschema.validate(log, json.loads((samples() / "schemas/sarif-2.1.0.schema.json").read_text()))


def test_a_pdf_reader_gets_the_targets_text_as_text(home):
    text = r") Tj /JS (café\) ET"
    source = (SERVER / "index.js").read_text().replace("notes`).toString();", f"notes`); // {text}")
    (home.folder / "server").mkdir()
    (home.folder / "server/index.js").write_text(source)
    command = [BINARY, "review", "--offline", "--format", "pdf", "-o", "report.pdf", "server"]
    assert subprocess.run(command, cwd=home.folder, env=home.env).returncode == 1
    read = subprocess.run([need("pdftotext"), "report.pdf", "-"], cwd=home.folder, capture_output=True, text=True)
    assert not read.stderr
    assert "NOT RECOMMENDED" in read.stdout and text in read.stdout
