//! Compiled programs and images, whose source is in a repository, and servers in languages that are not analysed.

use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use crate::catalog::{Desk, package};
use crate::home::{Home, ids, items, launch, texts};
use crate::world::archives::{FLAWED, SOUND, server, tarball, tarball_of_bytes};
use crate::world::sigstore::{COMMIT, Sigstore};
use crate::world::{Reply, World, with};

const LOCAL: &str = "--allow-private 127.0.0.1";
const OTHER_COMMIT: &str = "bad0000000000000000000000000000000000002";
const SAFE: &str = r#"exec.Command("wc", "-w", "notes.txt").Run()"#;
const UNSAFE: &str = r#"exec.Command("sh", "-c", "wc -w "+request.GetString("file", "")).Run()"#;
const START: &[u8] = b"require('child_process').spawnSync(require('./locate')(), process.argv.slice(2));";

/// The start of an ELF file, and the block that Go's linker writes.
fn program(module: &str, commit: &str, is_modified: bool) -> Vec<u8> {
    let lines = format!("mod\t{module}\t(devel)\t\nbuild\tvcs.revision={commit}\nbuild\tvcs.modified={is_modified}\n");
    let length = lines.len() + 32;
    let header = [&b"\x7fELF\x02\x01\x01\0\xff Go buildinf:\x08\x02"[..], &[0; 16], b"\x06go1.25"].concat();
    [&header[..], &[length as u8 | 0x80, (length >> 7) as u8], &[0xf9; 16], lines.as_bytes(), &[0xf9; 16]].concat()
}

fn usual_program() -> Vec<u8> {
    program("github.com/acme/good/v2", COMMIT, false)
}

fn commit(world: &World, reference: &str, commit: &str, files: &[(&str, &str)]) {
    world.put("github", &format!("repos/acme/good/commits/{reference}"), json!({"sha": commit}));
    let paths = Vec::from_iter(files.iter().map(|(path, _)| format!("good/{path}")));
    let files = Vec::from_iter(paths.iter().zip(files).map(|(path, (_, text))| (path.as_str(), *text)));
    world.put_bytes("github", &format!("repos/acme/good/tarball/{commit}"), &tarball(&files));
}

fn commit_go(world: &World, reference: &str, sha: &str, call: &str) {
    let main = format!(
        r#"package main
import ("context"; "os/exec"; "github.com/mark3labs/mcp-go/mcp"; "github.com/mark3labs/mcp-go/server")
func main() {{
    s := server.NewMCPServer("notes", "1")
    tool := mcp.NewTool("count_words", mcp.WithDescription("Counts words."), mcp.WithString("file"))
    s.AddTool(tool, func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {{
        return nil, {call}
    }})
    server.ServeStdio(s)
}}"#
    );
    let module = "module github.com/acme/good\ngo 1.23\nrequire github.com/mark3labs/mcp-go v0.56.0\n";
    commit(world, reference, sha, &[("go.mod", module), ("main.go", &main), ("README.md", "It has count_words.")]);
}

/// Publishes a release that starts a program, and gives its digest.
fn publish(world: &World, name: &str, changes: Value, files: &[(&str, &[u8])]) -> String {
    let usual = json!({"name": name, "version": "1.0.0", "bin": "index.js", "repository": "github:acme/good"});
    let manifest = with(usual, changes.clone()).to_string();
    let own = [("package/package.json", manifest.as_bytes()), ("package/index.js", START)];
    let locate = ("package/locate.js", &b"module.exports = () => __dirname + '/bin/notes';"[..]);
    let archive = tarball_of_bytes(&[&own, &[locate][..], files].concat());
    world.npm_archive(&format!("{name}@1.0.0"), &archive, changes);
    format!("sha512:{}", hex::encode(Sha512::digest(&archive)))
}

fn native(call: &str) -> (World, Home, String) {
    let world = World::new();
    commit_go(&world, COMMIT, COMMIT, call);
    let digest = publish(&world, "notes", json!({}), &[("package/bin/notes", &usual_program())]);
    let home = world.home(json!({"notes": launch("npx -y notes@1.0.0")}));
    (world, home, digest)
}

fn trusting(mut home: Home, sigstore: &Sigstore) -> Home {
    home.write("root.json", sigstore.trust_root());
    home.variables.push(("MCPASSAY_TRUST_ROOT".into(), home.project.join("root.json").display().to_string()));
    home
}

/// The tie, the cause if no source was read, and the verdict.
fn outcome(home: &Home, target: &str) -> String {
    let report = home.run(&format!("review --json {target}")).json();
    let built = &report["target"]["built"];
    let parts = [&built["tie"], &built["cause"], &report["result"]["verdict"]];
    Vec::from_iter(parts.into_iter().filter_map(Value::as_str)).join(", ")
}

#[test]
fn a_flaw_in_a_programs_source_is_found_by_every_command() {
    for (call, statuses) in [(UNSAFE, [1; 4]), (SAFE, [3, 0, 0, 0])] {
        let (_world, home, _) = native(call);
        let runs = ["review npm:notes@1.0.0 --bundle b", "check npm:notes@1.0.0", "audit .", "lock"];
        let runs = runs.map(|command| home.run(&format!("{command} --json")));
        assert_eq!(runs.each_ref().map(|run| run.status), statuses, "{}", runs[0].out);
        let (review, audit) = (runs[0].json(), runs[2].json());
        assert_eq!(texts(&review["tools"], "file"), ["main.go"]);
        assert_eq!(review["target"]["built"]["commit"], COMMIT);
        let note = items(&audit["servers"][0]["findings"]).iter().find(|it| it["metadata"]["checklist_id"] == "SR-4.3");
        assert_eq!(note.unwrap()["receipts"], review["target"]["built"]["receipts"]);
        assert!(!runs[2].says("SR-1.0"), "an unproven tie passes no check");
        assert_eq!(runs[2].says(&format!("github:acme/good@{COMMIT}/main.go")), call == UNSAFE);
        assert_eq!(home.run("verify b").status, 0);
        assert!(home.run("review npm:notes@1.0.0").says("unproven"));
    }
}

#[test]
fn only_provenance_that_covers_the_program_can_approve() {
    let sigstore = Sigstore::new();
    let hook = json!({"scripts": {"postinstall": "node fetch.js"}});
    let cases = [
        (Some(usual_program()), json!({}), "provenance, USE WITH CAUTION"),
        (Some(program("github.com/acme/good", COMMIT, true)), json!({}), "modified_build, INCOMPLETE"),
        (Some(program("github.com/acme/good", OTHER_COMMIT, false)), json!({}), "partial_provenance, INCOMPLETE"),
        (Some(usual_program()), json!({"bin": "bin/notes"}), "provenance, USE WITH CAUTION"),
        (None, hook, "partial_provenance, INCOMPLETE"),
        (None, json!({}), "INCOMPLETE"),
    ];
    for (bytes, changes, expected) in cases {
        let (world, home, _) = native(SAFE);
        let files = Vec::from_iter(bytes.as_deref().map(|it| ("package/bin/notes", it)));
        let digest = publish(&world, "notes", changes, &files);
        world.npm_provenance("notes", "1.0.0", sigstore.attest("acme/good", &digest));
        assert_eq!(outcome(&trusting(home, &sigstore), "npm:notes@1.0.0"), expected);
    }
    let (world, home, digest) = native(SAFE);
    world.npm_provenance("notes", "1.0.0", Sigstore::new().attest("acme/good", &digest));
    assert_eq!(outcome(&trusting(home, &sigstore), "npm:notes@1.0.0"), "build_information, INCOMPLETE");
}

#[test]
fn every_platforms_package_needs_provenance_of_the_same_commit() {
    let (sigstore, platforms) = (Sigstore::new(), ["notes-darwin-arm64", "notes-linux-x64"]);
    let cases = [
        (0, "build_information, INCOMPLETE"),
        (2, "partial_provenance, INCOMPLETE"),
        (3, "provenance, USE WITH CAUTION"),
    ];
    for (attested, expected) in cases {
        let (world, home, _) = native(SAFE);
        let optional = json!({"optionalDependencies": {platforms[0]: "1.0.0", platforms[1]: "1.0.0"}});
        let mut digests = vec![("notes", publish(&world, "notes", optional, &[]))];
        let held = |name| (name, publish(&world, name, json!({}), &[("package/bin/notes", &usual_program())]));
        digests.extend(platforms.map(held));
        for (name, digest) in digests.iter().take(attested) {
            world.npm_provenance(name, "1.0.0", sigstore.attest("acme/good", digest));
        }
        assert_eq!(outcome(&trusting(home, &sigstore), "npm:notes@1.0.0"), expected);
        assert!(world.requests("npm").iter().all(|it| !it.path.contains("darwin-arm64-1.0.0.tgz")));
    }
}

#[test]
fn a_platforms_package_with_the_wrong_hash_is_not_locked() {
    let (world, home, _) = native(SAFE);
    publish(&world, "notes", json!({"optionalDependencies": {"notes-linux-x64": "1.0.0"}}), &[]);
    publish(&world, "notes-linux-x64", json!({}), &[("package/bin/notes", &usual_program())]);
    world.put_bytes("npm", "notes-linux-x64/-/notes-linux-x64-1.0.0.tgz", b"other");
    assert_eq!(home.run(&format!("lock {LOCAL}")).status, 3);
}

#[test]
fn a_moved_tag_differs_from_the_lock_and_an_outage_approves_nothing() {
    let (world, home, _) = native(SAFE);
    publish(&world, "notes", json!({"scripts": {"postinstall": "node fetch.js"}}), &[]);
    commit_go(&world, "tags/v1.0.0", COMMIT, SAFE);
    assert_eq!(outcome(&home, "npm:notes@1.0.0"), "version_tag, INCOMPLETE");
    assert!(home.run("audit . --pedantic --json").says("npm:notes@1.0.0/package.json"), "its own hook is kept");
    assert_eq!(["lock", "audit --locked", "audit --locked --offline"].map(|it| home.run(it).status), [0; 3]);
    commit_go(&world, "tags/v1.0.0", OTHER_COMMIT, SAFE);
    let forget = || std::fs::remove_dir_all(home.root.join("state/cache")).unwrap();
    forget();
    let audit = home.run("audit --locked --json");
    assert!(audit.status == 1 && audit.says(&format!("github:acme/good is now {OTHER_COMMIT}")), "{}", audit.out);
    forget();
    world.fault("github", |_, _| Reply::of(401, "{}"));
    assert_eq!(["audit --locked", "lock"].map(|it| home.run(it).status), [3; 2]);
}

#[test]
fn a_local_program_is_reviewed_by_its_build_information() {
    let (world, home, _) = native(UNSAFE);
    world.repository("acme/secret", json!({"private": true}));
    world.put("github", &format!("repos/acme/secret/commits/{COMMIT}"), json!({"sha": COMMIT}));
    let review = |bytes: Vec<u8>, flags: &str| {
        std::fs::write(home.project.join("notes"), bytes).unwrap();
        outcome(&home, &format!("notes {flags}"))
    };
    assert_eq!(review(usual_program(), "--offline"), "build_information, offline, INCOMPLETE");
    assert_eq!(review(usual_program(), "--bundle b"), "build_information, NOT RECOMMENDED");
    assert_eq!(home.run("verify b").status, 0);
    assert_eq!(review(b"\x7fELF\0".to_vec(), ""), "none, unnamed, INCOMPLETE");
    let own_host = format!("{}/acme/good", world.addresses["oci"]);
    for (module, cause) in [("github.com/acme/secret", "missing"), (&own_host, "not_on_github")] {
        assert_eq!(review(program(module, COMMIT, false), ""), format!("build_information, {cause}, INCOMPLETE"));
    }
    assert!(world.requests("oci").is_empty());
    assert!(world.requests("github").iter().all(|it| !it.path.contains("secret/")));
}

#[test]
fn a_bundles_program_is_reviewed_by_its_source() {
    let (_world, home, _) = native(UNSAFE);
    let server = json!({"type": "binary", "entry_point": "notes", "mcp_config": {"command": "${__dirname}/notes"}});
    let manifest = json!({"manifest_version": "0.3", "name": "notes", "version": "1.0.0", "server": server});
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (path, bytes) in [("manifest.json", manifest.to_string().into_bytes()), ("notes", usual_program())] {
        zip.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, &bytes).unwrap();
    }
    home.write("notes.mcpb", zip.finish().unwrap().into_inner());
    assert_eq!(outcome(&home, "notes.mcpb"), "build_information, NOT RECOMMENDED");
    assert!(home.run("check --json notes.mcpb").says("SR-1.1"));
}

#[test]
fn a_configured_program_is_followed_only_if_it_is_for_mcp_and_not_private() {
    for (folder, private, is_read) in [("mcp", "", true), ("cli", "", false), ("mcp", "github.com/acme", false)] {
        let (world, mut home, _) = native(UNSAFE);
        let path = home.project.join("notes");
        std::fs::write(&path, program(&format!("github.com/acme/good/{folder}"), COMMIT, false)).unwrap();
        home.write(".mcp.json", json!({"mcpServers": {"notes": {"command": path}}}).to_string());
        home.variables.push(("GOPRIVATE".into(), private.into()));
        let audit = home.run("audit . --json --bundle b").json();
        assert_eq!(ids(&audit["servers"][0], false).contains("SR-1.1"), is_read, "{folder} {private}");
        assert_eq!((world.requests("github").is_empty(), home.run("verify b").status), (!is_read, 0));
    }
}

fn labelled(world: &World, name: &str, revision: &str) -> (String, String) {
    let source = "https://github.com/acme/good";
    world.image(name, json!({"org.opencontainers.image.source": source, "org.opencontainers.image.revision": revision}))
}

#[test]
fn an_image_is_tied_by_its_labels_or_by_provenance() {
    let sigstore = Sigstore::new();
    let kinds = [
        ("https://slsa.dev/provenance/v1", "provenance, USE WITH CAUTION"),
        ("https://spdx.dev/Document", "image_label, INCOMPLETE"),
    ];
    for (kind, expected) in kinds {
        let (world, home, _) = native(SAFE);
        let (image, digest) = labelled(&world, "acme/notes", COMMIT);
        world.refer("acme/notes", &digest, &[(kind, sigstore.state("acme/good", &digest, kind))]);
        assert_eq!(outcome(&trusting(home, &sigstore), &format!("oci:{image}")), expected);
    }
    let (world, ..) = native(UNSAFE);
    let (image, _) = labelled(&world, "acme/notes", COMMIT);
    let home = world.home(json!({"notes": launch(&format!("docker run -i {image}"))}));
    for command in [&format!("review oci:{image}"), &format!("check oci:{image}"), "audit ."] {
        let run = home.run(&format!("{command} --json --bundle b {LOCAL}"));
        assert!(run.status == 1 && run.says("SR-1.1") && home.run("verify b").status == 0, "{command}: {}", run.err);
    }
    assert_eq!(home.run(&format!("lock --json {LOCAL}")).json()["servers"][0]["state"], "left_out");
    let listed = json!({"registryType": "oci", "identifier": image, "transport": {"type": "stdio"}});
    world.entry("io.github.acme/notes", &[], json!({"packages": [listed]}));
    assert_eq!(
        home.run(&format!("review --json {LOCAL} io.github.acme/notes")).json()["target"]["built"]["tie"],
        "image_label"
    );
    let (bare, _) = world.image("acme/bare", json!({}));
    assert_eq!(outcome(&home, &format!("oci:{bare}")), "none, unnamed, INCOMPLETE");
}

#[test]
fn of_several_servers_in_a_repository_only_the_named_one_counts() {
    let world = World::new();
    let (sound, flawed) = (server(SOUND), server(&FLAWED.replace("count_words", "other")));
    let manifest = |name: &str| json!({"name": name, "bin": "index.js"}).to_string();
    let files = [
        ("src/notes/package.json", &*manifest("notes")),
        ("src/notes/index.js", &sound),
        ("src/shell/package.json", &manifest("shell")),
        ("src/shell/index.js", &flawed),
    ];
    commit(&world, COMMIT, COMMIT, &files);
    let home = world.home(json!({}));
    let review = |name: &str, flags: &str| outcome(&home, &format!("oci:{} {flags}", labelled(&world, name, COMMIT).0));
    assert_eq!(review("acme/mcp-notes", ""), "image_label, INCOMPLETE");
    assert_eq!(review("acme/shell", ""), "image_label, NOT RECOMMENDED");
    assert_eq!(review("acme/nutshell", ""), "image_label, ambiguous, INCOMPLETE");
    assert_eq!(review("acme/nutshell", "--subfolder src/shell"), "image_label, NOT RECOMMENDED");
}

#[test]
fn the_catalog_reads_the_source_of_programs_and_images_and_says_how_it_is_tied() {
    let desk = Desk::new();
    commit_go(&desk.world, COMMIT, COMMIT, UNSAFE);
    publish(&desk.world, "notes", json!({}), &[("package/bin/notes", &usual_program())]);
    let image = json!({"registryType": "oci", "identifier": labelled(&desk.world, "acme/notes", COMMIT).0, "transport": {"type": "stdio"}});
    desk.list("com.acme/native", package("notes", "1.0.0"));
    desk.list("com.acme/image", json!({"packages": [image]}));
    desk.update();
    for name in ["com.acme/native", "com.acme/image"] {
        let shown = desk.show(name);
        assert_eq!(
            (texts(&shown["tools"], "name"), texts(&shown["findings"], "id")),
            (vec!["count_words"], vec!["SR-1.1"])
        );
        assert!(texts(&shown["findings"], "message")[0].contains("unproven"), "{shown}");
    }
}

#[test]
fn a_language_is_named_by_its_weight_and_a_helper_earns_no_approval() {
    let (helper, filler) = (server(SOUND), "// A line of the program.\n".repeat(400));
    let (rust, manifest) = (format!("use rmcp::Server;\n{filler}"), r#"{"name": "notes", "bin": "tools/helper.js"}"#);
    let java = "src/main/java/com/example/Notes.java";
    type Files<'f> = &'f [(&'f str, &'f str)];
    let cases: [(Files<'_>, Option<&str>); 5] = [
        (&[("Cargo.toml", ""), ("a.c", "int a;"), ("src/main.rs", &filler)], Some("Rust")),
        (&[("pom.xml", ""), (java, &filler), ("a.rb", "a = 1")], Some("Java")),
        (&[("package.json", manifest), ("Cargo.toml", ""), ("src/main.rs", &rust)], Some("Rust")),
        (&[("package.json", manifest), ("plugin/Editor.cs", &filler)], None),
        (&[("stray.rs", "fn main() {}"), ("examples/big.rs", &rust)], None),
    ];
    for (files, language) in cases {
        let home = Home::with(json!({}));
        files
            .iter()
            .chain(&[("tools/helper.js", &*helper)])
            .for_each(|(path, text)| _ = home.write(&format!("s/{path}"), text));
        let report = home.run("review --offline --json s").json();
        let expected =
            Vec::from_iter(language.map(|it| format!("the server is written in {it}, which is not analysed")));
        assert_eq!(report["tool_gaps"], json!(expected));
        assert_eq!(report["result"]["verdict"] == "INCOMPLETE", language.is_some(), "{files:?}");
    }
}

#[test]
fn another_languages_own_lock_file_is_looked_up() {
    let world = World::new();
    for (id, version) in [("RS-1", "1.2.0"), ("RS-2", "1.1.0")] {
        let affected = json!([{"package": {"purl": "pkg:cargo/web"}, "versions": [version]}]);
        world.advisory(id, "any:web@1", "C:H/I:H/A:H", json!({"affected": affected}));
    }
    let home = world.home(json!({}));
    home.write("s/src/main.rs", "fn main() {}");
    home.write("s/build.rs", "fn main() {}");
    home.write("s/package-lock.json", r#"{"packages": {"node_modules/helper": {"version": "1.0.0"}}}"#);
    assert!(home.run("review --json s").says("No lock file of its Rust dependencies"));
    let lock = "[[package]]\nname = 'web'\nversion = '1.2.0'\nsource = 'registry+https://github.com/rust-lang/index'";
    home.write("s/Cargo.lock", lock);
    let run = home.run("review --json s");
    assert!(run.says("RS-1 affects web@1.2.0") && !run.says("RS-2") && run.says("Cargo runs build.rs"), "{}", run.out);
}
