//! `fix`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::home::{Home, ids, items, launch, random, texts};
use crate::world::archives::{FLAWED, SOUND, server};
use crate::world::{Reply, World, ago};

fn text(home: &Home, path: &str) -> String {
    fs::read_to_string(home.project.join(path)).unwrap()
}

fn token(ending: char) -> String {
    format!("ghp_{}{ending}", random(35))
}

#[test]
fn packages_and_images_are_pinned_to_what_runs_today() {
    let world = World::new();
    ["notes@1.2.0", "notes@2.0.0", "@acme/wiki@3.0.0"].iter().for_each(|id| world.npm(id, json!({})));
    world.npm("old@1.0.0", json!({"deprecated": "gone"}));
    world.pypi("clock@0.6", json!({}));
    let (image, digest) = world.image("acme/box", json!({}));
    let cases = [
        ("npx -y notes", "npx -y notes@2.0.0".to_owned()),
        ("npx notes@^1 notes", "npx notes@1.2.0 notes".into()),
        ("npx --package=@acme/wiki@latest wiki", "npx --package=@acme/wiki@3.0.0 wiki".into()),
        ("sh -c cd·/srv·&&·npx·notes·--x", "sh -c cd·/srv·&&·npx·notes@2.0.0·--x".into()),
        ("uvx clock[tz]", "uvx clock[tz]==0.6".into()),
        ("uvx --from clock>=0.5 clock", "uvx --from clock==0.6 clock".into()),
        (&format!("docker run -i {image}"), format!("docker run -i {image}@{digest}")),
        ("npx notes@1.2.0", "npx notes@1.2.0".into()),
        ("npx old", "npx old".into()),
        ("npx absent", "npx absent".into()),
        ("npx --registry=https://packages.acme.dev notes", "npx --registry=https://packages.acme.dev notes".into()),
    ];
    let servers =
        |lines: Vec<&str>| lines.iter().zip(0..).map(|(line, at)| (format!("s{at}"), launch(line))).collect::<Value>();
    let home = world.home(servers(cases.iter().map(|it| it.0).collect()));
    let (before, fix) =
        (text(&home, ".mcp.json"), |flags: &str| home.run(&format!("fix --allow-private 127.0.0.1 {flags} .")));
    assert!(fix("").says("- \"notes\" + \"notes@2.0.0\"") && text(&home, ".mcp.json") == before);
    assert_eq!(texts(&fix("--write --json").json()["left"], "server"), ["s8", "s9", "s10"]);
    assert_eq!(
        text(&home, ".mcp.json"),
        format!("{:#}", json!({"mcpServers": servers(cases.iter().map(|it| it.1.as_str()).collect())}))
    );
    let again = fix("--write --json").json();
    assert_eq!([&again["changes"], &again["backups"]], [&json!([]); 2]);

    world.fault("npm", |_, _| Reply::of(500, ""));
    home.write(".mcp.json", json!({"mcpServers": {"a": launch("npx unseen")}}).to_string());
    assert_eq!(fix("--write").status, 3);
}

#[test]
fn a_pin_moves_only_to_a_settled_release_that_gains_no_flaw() {
    let world = World::new();
    let release = |version: &str, days, code: &str| {
        world.npm_server(version, &server(code));
        world.edit("npm", "notes", |it| it["time"][version] = ago(days).into());
    };
    release("1.0.0", 90, SOUND);
    release("1.1.0", 8, &format!("{SOUND} server.tool(\"shout\", \"Shouts.\", () => 1);"));
    release("1.2.0", 6, SOUND);
    let home = world.home(json!({"a": launch("npx notes@1.0.0")}));
    assert!(home.run("fix .").says("nothing that"));
    assert!(
        home.run("fix --update --write .").says("review: gained tool: `shout`")
            && text(&home, ".mcp.json").contains("notes@1.1.0")
    );

    release("1.3.0", 7, FLAWED);
    fs::remove_dir_all(home.root.join("state/cache")).unwrap();
    assert!(
        home.run("fix --update --write .").says("1.3.0 is held back, since it gains a flaw")
            && text(&home, ".mcp.json").contains("notes@1.1.0")
    );
}

#[test]
fn a_secret_becomes_its_clients_own_reference() {
    let (home, [a, b]) = (Home::new(), ['a', 'b'].map(token));
    let cases = [
        (
            ".mcp.json",
            r#"{"mcpServers": {"a": {"command": "x", "env": {"API_KEY": "<a>"}}, "b": {"command": "x", "env": {"API_KEY": "<b>"}},
                "db": {"command": "x", "args": ["postgres://hunter2x:hunter2x@db.acme.dev/db"]}}}"#,
            vec![("<a>", "${API_KEY}"), ("<b>", "${API_KEY_2}"), (":hunter2x@", ":${DB_SECRET}@")],
        ),
        (
            ".vscode/mcp.json",
            "{ // ours\n \"servers\": {\"3d\": {\"url\": \"https://a.dev\", \"headers\": {\"Authorization\": \"Bearer <a>\"},},}}",
            vec![("<a>", "${env:MCP_3D_SECRET}")],
        ),
        (
            ".continue/mcpServers/a.yaml",
            "mcpServers:\n  - name: a # ours\n    command: x\n    env:\n      API_KEY: <a>\n",
            vec![("<a>", "${{ secrets.API_KEY }}")],
        ),
        (
            ".codex/config.toml",
            "# ours\n[mcp_servers.a]\ncommand = 'x'\n\n[mcp_servers.a.env]\nMODE = '1'\nGH_TOKEN = '<a>' # mine\n",
            vec![("GH_TOKEN = '<a>' # mine\n", ""), ("'x'\n", "'x'\n# mine\nenv_vars = [\"GH_TOKEN\"]\n")],
        ),
        (
            "claude_desktop_config.json",
            r#"{"mcpServers": {"desktop": {"command": "x", "env": {"API_KEY": "<a>"}}}}"#,
            vec![],
        ),
    ];
    let filled = |text: &str| text.replace("<a>", &a).replace("<b>", &b);
    cases.iter().for_each(|(path, written, _)| _ = home.write(path, filled(written)));
    let run = home.run(&format!("fix --offline --write {}", cases.each_ref().map(|it| it.0).join(" ")));
    assert!(
        run.says("Rotate each") && run.says("API_KEY, API_KEY_2, DB_SECRET, GH_TOKEN and MCP_3D_SECRET"),
        "{}",
        run.out
    );
    assert!(
        run.says("by hand: desktop: the secret in `API_KEY` stays") && !run.says(&a) && !run.says("hunter2x@"),
        "{}",
        run.out
    );
    for (path, written, changes) in cases {
        assert_eq!(
            text(&home, path),
            filled(&changes.iter().fold(written.to_owned(), |text, (old, new)| text.replace(old, new)))
        );
    }
    let report = home.report(".");
    assert!(
        items(&report["servers"])
            .iter()
            .all(|server| ids(server, false).contains("CD-") == (server["name"] == "desktop"))
    );
    assert!(home.run("fix --offline --write .").says("nothing that"));
}

#[test]
fn encoding_line_endings_mode_and_links_are_kept_and_the_backup_is_private() {
    let written = |value: &str| {
        format!(
            "\u{feff}{{\r\n // é\n \"mcpServers\": {{\"a\": {{\"command\": \"x\",\r\n\"env\": {{\"API_KEY\": \"{value}\"}}}}}}\r\n}}"
        )
    };
    let encodings: [fn(String) -> Vec<u8>; 3] = [
        String::into_bytes,
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let home = Home::new();
        let real = home.write_with_mode("~/dotfiles/mcp.json", encode(written(&token('a'))), 0o640);
        std::os::unix::fs::symlink(&real, home.project.join(".mcp.json")).unwrap();
        let report = home.run("fix --offline --write --json .mcp.json").json();
        let backup = home.root.join(report["backups"][0].as_str().unwrap().trim_start_matches("~/"));
        assert_eq!(
            [fs::read(&real).unwrap(), fs::read(&backup).unwrap()],
            [encode(written("${API_KEY}")), encode(written(&token('a')))]
        );
        assert_eq!([&real, &backup].map(|path| path.metadata().unwrap().permissions().mode() & 0o777), [0o640, 0o600]);
        assert!(
            home.project.join(".mcp.json").is_symlink()
                && fs::read_to_string(backup.with_file_name(".gitignore")).unwrap() == "*\n"
        );
    }
}

#[test]
fn a_file_that_cannot_be_changed_safely_is_left_whole() {
    let config =
        json!({"mcpServers": {"a": {"command": "x", "env": {"API_KEY": token('a')}}}}).to_string().into_bytes();
    for (path, bytes, mode, state, why) in [
        (".mcp.json", config.clone(), 0o400, "state/x", "it is read-only"),
        (".mcp.json", [b"// \xe9\n", &config[..]].concat(), 0o600, "state/x", "not valid in its encoding"),
        (".mcp.json", config, 0o600, "state", "no backup could be made"),
    ] {
        let home = Home::new();
        home.write(&format!("~/{state}"), "");
        let file = home.write_with_mode(path, &bytes, mode);
        let run = home.run("fix --offline --write .");
        assert!(run.status == 3 && run.says(why) && fs::read(file).unwrap() == bytes, "{why}: {}", run.out);
    }
}

#[test]
fn a_file_that_another_client_reads_too_gets_no_reference() {
    let home = Home::with(json!({"a": {"command": "a", "env": {"GITHUB_TOKEN": token('a')}}}));
    let before = text(&home, ".mcp.json");
    fs::create_dir(home.project.join(".cursor")).unwrap();
    std::os::unix::fs::symlink("../.mcp.json", home.project.join(".cursor/mcp.json")).unwrap();
    for path in [".", ".cursor/mcp.json"] {
        assert!(home.run(&format!("fix --offline --write {path}")).says("through a link"), "{path}");
        assert_eq!(text(&home, ".mcp.json"), before);
    }
}

#[test]
fn nothing_changes_if_the_report_cannot_be_written() {
    let home = Home::with(json!({"a": {"command": "a", "env": {"GITHUB_TOKEN": token('a')}}}));
    let before = text(&home, ".mcp.json");
    assert_eq!((home.run("fix --offline --write -o absent/out .").status, text(&home, ".mcp.json")), (2, before));
}

#[test]
fn a_reference_inside_yamls_braces_is_quoted() {
    let (home, path) = (Home::new(), ".continue/mcpServers/a.yaml");
    let config =
        |value: &str| format!("mcpServers:\n  - name: a\n    command: a\n    env: {{ GITHUB_TOKEN: {value} }}\n");
    home.write(path, config(&token('a')));
    assert_eq!(home.run("fix --offline --write .").status, 0);
    assert_eq!(text(&home, path), config("\"${{ secrets.GITHUB_TOKEN }}\""));
}
