//! The manual says what the program does.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::home::{Home, items};

fn repository_file(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

#[test]
fn the_page_of_checks_is_current() {
    let written = Home::new().run("explain --format markdown").out;
    assert!(
        repository_file("docs/checks.md") == written,
        "run `cargo run -- explain --format markdown -o docs/checks.md`"
    );
}

#[test]
fn the_page_of_clients_names_every_location() {
    let page = repository_file("docs/clients.md");
    for client in mcpassay_configs::clients::CLIENTS {
        let locations: Vec<String> = client.locations.iter().map(|location| format!("`{location}`")).collect();
        let row = format!("| {} | {} |", client.name, locations.join("<br>"));
        assert!(page.contains(&row), "docs/clients.md lacks:\n{row}");
    }
}

#[test]
fn the_readme_shows_real_output() {
    let home = Home::new();
    fs::set_permissions(&home.root, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    home.write_with_mode("examples/project/.mcp.json", repository_file("examples/project/.mcp.json"), 0o644);
    let out = home.audit("examples/project").out;
    assert!(repository_file("README.md").contains(&out), "{out}");
}

#[test]
fn each_checks_example_is_reported_and_its_remedy_is_not() {
    for check in
        items(&Home::new().run("explain --json").json()["checks"]).iter().filter(|check| !check["example"].is_null())
    {
        let entry = |key: &str| serde_json::from_str::<Value>(check["example"][key].as_str().unwrap()).unwrap();
        let report = Home::with(json!({"reported": entry("reported"), "better": entry("better")})).report(".");
        let is_raised = |finding: &Value| finding["check_id"] == check["check_id"] && finding["remediation"] != "";
        let raised: Vec<bool> =
            items(&report["servers"]).iter().map(|server| items(&server["findings"]).iter().any(is_raised)).collect();
        assert_eq!(raised, [true, false], "{}", check["check_id"]);
    }
}

#[test]
fn explain_takes_any_id() {
    let home = Home::new();
    assert!(
        ["container.volumes", "CT-2", "ct-2.3"].iter().all(|id| home.run(&format!("explain {id}")).says("CWE-668"))
    );
    assert_eq!(home.run("explain CT-99").status, 2);
}
