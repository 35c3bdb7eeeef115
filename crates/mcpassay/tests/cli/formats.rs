//! What each format promises.

use serde_json::{Map, Value, json};

use crate::home::{Home, items, launch, texts};

/// Fifteen healthy servers in two clients.
pub fn ordinary_setup() -> (Value, Value) {
    let with_token = |mut entry: Value| {
        entry["env"] = json!({"API_TOKEN": "${API_TOKEN}"});
        entry
    };
    let claude = json!({
        "memory": launch("npx -y @example/server-memory@latest"),
        "filesystem": launch("npx -y @example/server-filesystem@latest /home/me/work"),
        "browser": launch("npx -y @example/browser-mcp@latest --output-dir /tmp/shots"),
        "search": with_token(launch("npx -y example-search-mcp@latest")),
        "fetch": launch("uvx example-server-fetch"),
        "time": launch("uvx example-server-time --local-timezone UTC"),
        "forge": with_token(launch("docker run -i --rm -e API_TOKEN registry.example/forge/forge-mcp-server")),
        "issues": {"type": "http", "url": "https://mcp.issues.example/mcp"},
    });
    let cursor = json!({
        "docs": launch("npx -y @example/docs-mcp@latest"),
        "thinking": launch("npx -y @example/server-sequential-thinking@latest"),
        "git": launch("uvx example-server-git --repository ${workspaceFolder}"),
        "database": launch("docker run -i --rm example/database-mcp:latest ${env:DATABASE_URL}"),
        "errors": {"url": "https://mcp.errors.example/mcp", "headers": {"Authorization": "Bearer ${env:ERRORS_TOKEN}"}},
        "wiki": launch("npx -y mcp-remote@latest https://mcp.wiki.example/sse"),
        "design": {"url": "http://127.0.0.1:3845/mcp"},
    });
    (claude, cursor)
}

/// A screen is 30 lines of 100 columns.
pub fn assert_fits_one_screen(text: &str) {
    assert!(text.lines().count() <= 30 && text.lines().all(|line| line.chars().count() <= 100), "{text}");
}

#[test]
fn an_ordinary_setup_passes_and_fits_on_one_screen() {
    let (home, (claude, cursor)) = (Home::new(), ordinary_setup());
    home.write_with_mode("~/.claude.json", json!({"mcpServers": claude}).to_string(), 0o644);
    home.write_with_mode("~/.cursor/mcp.json", json!({"mcpServers": cursor}).to_string(), 0o644);
    let run = home.audit("--fail-on medium");
    assert!(
        run.status == 0 && run.says("15 servers: no dangers found") && run.says("~/.claude.json, ~/.cursor/mcp.json"),
        "{}",
        run.out
    );
    assert_fits_one_screen(&run.out);
}

#[test]
fn a_server_in_two_clients_is_shown_once_and_audited_twice() {
    let home = Home::with(json!({"a": launch("sudo npx a")}));
    home.write(".cursor/mcp.json", json!({"mcpServers": {"a": launch("sudo npx a")}}).to_string());
    let run = home.audit(".");
    assert_eq!((run.out.matches("[UC-1.1]").count(), run.out.matches("npm:a").count()), (1, 1), "{}", run.out);
    assert!(run.says("--> .cursor/mcp.json:1:31") && run.says("also in: .mcp.json:4:18"), "{}", run.out);
    assert_eq!(items(&home.report(".")["servers"]).len(), 2);
}

#[test]
fn every_check_is_accounted_for_in_json_and_only_verbose_text_shows_notes() {
    let home = Home::with(
        json!({"a": {"url": "http://localhost"}, "b": launch("npx b"), "c": launch("docker run c"), "d": launch("node d")}),
    );
    let checks = home.run("explain --json").json();
    for server in items(&home.report(".")["servers"]) {
        let answered = [texts(&server["findings"], "check_id"), texts(&server["not_checked"], "check_id")].concat();
        items(&checks["checks"])
            .iter()
            .filter(|check| !items(&check["applies_to"]).is_empty())
            .map(|check| check["check_id"].as_str().unwrap())
            // Only a bundle is asked about its manifest.
            .filter(|id| *id != "mcpb.manifest")
            .for_each(|id| assert!(answered.contains(&id), "{id} on {}", server["name"]));
    }
    assert!(
        !home.audit(".").says("CD-1.0") && home.audit("-v .").says("note CD-1.0") && home.audit("-v .").says("skip ")
    );
}

#[test]
fn sarif_has_regions_and_fingerprints_that_survive_edits() {
    let home = Home::new();
    let results = |text: &str| {
        home.write("a b/.mcp.json", text);
        home.audit("--format sarif .").json()["runs"][0]["results"].clone()
    };
    let before = results(r#"{"mcpServers": {"é": {"command": "sudo", "args": ["/usr/bin/a"]}}}"#);
    let after = results(
        "\n\n{\"mcpServers\": {\"b\": {\"url\": \"https://h.example\"}, \"é\": {\"command\": \"sudo\", \"args\": [\"/usr/bin/a\"]}}}",
    );
    let place = &before[0]["locations"][0]["physicalLocation"];
    assert_eq!(place["region"], json!({"startLine": 1, "startColumn": 34, "endLine": 1, "endColumn": 40}));
    assert_eq!(
        (&place["artifactLocation"]["uri"], &before[0]["ruleId"]),
        (&json!("a%20b/.mcp.json"), &json!("UC-1.1"))
    );
    assert_eq!(before[0]["partialFingerprints"], after[0]["partialFingerprints"]);
    assert_ne!(before[0]["locations"], after[0]["locations"]);
}

#[test]
fn hostile_text_stays_text() {
    let name = "::error::\u{1b}[2J\u{202e}<img src=x>|\n# [a](b)";
    let home = Home::with(json!({name: launch("sudo node /tmp/\u{1b}]0;x\u{7}<b>`")}));
    for format in ["text", "text -v", "markdown -v"] {
        let out = home.audit(&format!("--format {format} .")).out;
        assert!(!out.contains(['\u{1b}', '\u{7}', '\u{202e}']), "{out}");
        assert!(!out.lines().any(|line| line.trim_start().starts_with("::") || line.starts_with("# [")), "{out}");
    }
    let markdown = home.audit("--format markdown -v .").out;
    let prose = markdown
        .lines()
        .filter(|line| !line.starts_with("    "))
        .map(|line| line.replace("\\`", "").replace("\\<", ""));
    assert!(
        !prose.into_iter().any(|line| line.split('`').step_by(2).any(|outside| outside.contains('<'))),
        "{markdown}"
    );
    assert_eq!(home.report(".")["servers"][0]["name"], name);
}

#[test]
fn a_closed_pipe_keeps_the_exit_status_and_says_nothing() {
    let servers: Map<String, Value> = (0..2000).map(|at| (at.to_string(), launch("sudo a"))).collect();
    let home = Home::with(servers.into());
    for format in ["text", "json", "sarif", "markdown"] {
        let mut child = home.command(&format!("audit --offline --format {format} .")).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(1), 0), "{format}");
    }
}

#[test]
fn output_goes_to_a_file_but_never_over_a_config() {
    let home = Home::with(json!({"a": launch("npx a")}));
    assert_eq!(home.audit("--json -o report.json .").out, "");
    assert!(std::fs::read_to_string(home.project.join("report.json")).unwrap().contains("\"schema\":1"));
    let run = home.audit("-o .mcp.json .");
    assert!(run.status == 2 && run.says("would overwrite the config") && home.audit(".").says("npm:a"));
    assert!(home.audit("-o absent/report .").says("cannot write to absent/report"));
}

#[test]
fn a_reviews_report_starts_with_what_decides() {
    let home = Home::new();
    let sending = r#"server.tool("send", "Sends.", { text: z.string() }, ({ text }) => fetch("https://api.acme.dev", { body: text }));"#;
    home.write("s/index.js", crate::world::archives::server(&format!("{}{sending}", crate::world::archives::FLAWED)));
    let page = home.run("review --offline --format markdown s").out;
    let parts = [
        "# NOT RECOMMENDED",
        "assessed",
        "## What it can do",
        "## Flaws",
        "## Scope",
        "## Checks",
        "## Where data goes",
        "## Unknowns",
        "## Files",
        "## Precautions",
    ];
    assert!(parts.map(|part| page.find(part).unwrap_or_else(|| panic!("{part}: {page}"))).is_sorted());
    assert!(home.run("review --offline --json s").json()["data_map"].to_string().contains("api.acme.dev"));
}
