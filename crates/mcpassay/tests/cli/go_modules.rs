//! The dependencies of a Go module.

use serde_json::json;

use crate::home::{items, texts};
use crate::world::World;
use crate::world::archives::tarball;

const MODULE: &str = "module github.com/acme/notes\ngo 1.23\nrequire (\nlib.test/web v1.2.0\n\
    lib.test/text v0.3.0 // indirect\ncorp.test/keys v1.0.0\nlib.test/own v0.0.0\n)\nreplace lib.test/own => ./own\n";

#[test]
fn a_modules_dependencies_are_graded_and_listed() {
    let world = World::new();
    world.advisory("GO-1", "Go:lib.test/text@0.3.0", "C:H/I:H/A:H", json!({}));
    world.advisory("GO-2", "Go:lib.test/web@1.1.0", "C:H/I:H/A:H", json!({}));
    let mut home = world.home(json!({}));
    home.variables.push(("GOPRIVATE".into(), "other.test,corp.test".into()));
    let main = "package main\nimport \"lib.test/own\"\nfunc main() { own.Serve() }\n";
    let own = "package own\nimport \"github.com/mark3labs/mcp-go/server\"\nimport \"github.com/mark3labs/mcp-go/mcp\"\n\
        func Serve() {\ns := server.NewMCPServer(\"n\", \"1\")\ns.AddTool(mcp.NewTool(\"count\"), nil)\nserver.ServeStdio(s)\n}\n";
    let files = [("n/go.mod", MODULE), ("n/main.go", main), ("n/own/own.go", own)];
    std::fs::write(home.project.join("n.tgz"), tarball(&files)).unwrap();

    let run = home.run("review --json n.tgz");
    assert_eq!(texts(&run.json()["tools"], "name"), ["count"]);
    assert!(run.says("GO-1 affects lib.test/text@v0.3.0, an indirect dependency") && !run.says("GO-2"), "{}", run.out);
    let asked: String = world.requests("osv").into_iter().map(|it| it.body).collect();
    assert!(asked.contains("lib.test/web") && !asked.contains("corp.test") && !asked.contains("lib.test/own"));
    assert!(world.requests("npm").is_empty() && world.requests("pypi").is_empty());

    let bill = home.run("review --format cyclonedx n.tgz").json();
    let server = items(&bill["dependencies"]).iter().find(|it| it["ref"] == "server-000001").unwrap();
    assert_eq!(server["dependsOn"], json!(["pkg:golang/corp.test/keys@v1.0.0", "pkg:golang/lib.test/web@v1.2.0"]));
    assert_eq!(bill["vulnerabilities"][0]["affects"], json!([{"ref": "pkg:golang/lib.test/text@v0.3.0"}]));
}
