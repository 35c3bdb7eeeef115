//! The online audit checks, against stand-ins.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::formats::ordinary_setup;
use crate::home::{Home, ids, items, launch, texts};
use crate::world::sigstore::Sigstore;
use crate::world::{World, ago, archive_hash};

pub const HIGH: &str = "C:H/I:N/A:N";
const MODERATE: &str = "C:L/I:N/A:N";
const CRITICAL: &str = "C:H/I:H/A:H";

pub fn npm_digest(name: &str) -> String {
    format!("sha512:{}", hex::encode(archive_hash(name)))
}

pub fn trusting(mut home: Home, sigstore: &Sigstore) -> Home {
    let path = home.write("~/root.json", sigstore.trust_root());
    home.variables.push(("MCPASSAY_TRUST_ROOT".into(), path.display().to_string()));
    home
}

/// A server of each kind of trouble. Each launch comes with its dangers, and one finding that it must have.
fn troubles(world: &World, sigstore: &Sigstore) -> Vec<(String, &'static str, &'static str)> {
    let none = || json!({});
    for (name, status) in [("listed", "active"), ("deleted", "deleted"), ("retired", "deprecated")] {
        world.npm(&format!("{name}@1.0.0"), json!({"mcpName": format!("io.github.acme/{name}")}));
        world.entry(&format!("io.github.acme/{name}"), &[&format!("npm:{name}@1.0.0")], json!({"status": status}));
    }
    world.npm("claims-another@1.0.0", json!({"mcpName": "io.github.acme/listed"}));
    world.npm("by-owner@1.0.0", none());
    world.entry("io.github.acme/by-owner", &["npm:by-owner@1.0.0"], none());
    world.repository("acme/old", json!({"archived": true}));
    world.repository("acme/small", json!({"stargazers_count": 3, "license": null}));
    world.put("github", "repos/acme/former", json!({"moved_to": "/repos/acme/good"}));
    for (name, repository) in [
        ("archived", json!("acme/old")),
        ("small", json!("acme/small")),
        ("unlinked", Value::Null),
        ("hidden", json!("acme/gone")),
    ] {
        world.npm(&format!("{name}@1.0.0"), json!({"repository": repository}));
    }
    world.edit("npm", "hidden", |document| document["time"]["created"] = ago(5).into());
    for (name, signer) in [("attested", "acme/former"), ("forged", "acme/small")] {
        world.npm(&format!("{name}@1.0.0"), none());
        world.npm_provenance(name, "1.0.0", sigstore.attest(signer, &npm_digest(name)));
    }
    for (name, impacts) in
        [("critical", CRITICAL), ("high", HIGH), ("moderate", MODERATE), ("low", "low"), ("unrated", "")]
    {
        world.npm(&format!("{name}@1.0.0"), none());
        world.npm(&format!("on-{name}@1.0.0"), json!({"dependencies": {name: "1"}}));
        world.advisory(&format!("GHSA-{name}"), &format!("npm:{name}@1.0.0"), impacts, none());
    }
    for id in [
        "hijacked@1.0.0",
        "hijacked@1.0.1",
        "@a/hijacked@1.0.0",
        "@a/removed@1.0.0",
        "@a/high@1.0.0",
        "unused@1.0.0",
        "modest@1.0.0",
    ] {
        world.npm(id, none());
    }
    world.advisory("MAL-1", "npm:hijacked@1.0.0", "", none());
    world.advisory("MAL-2", "npm:removed@3.0.0", "", none());
    world.downloads("unused", 399);
    world.downloads("modest", 400);
    world.pypi("yanked@1.0", json!({"yanked": "broken", "description": "<!-- mcp-name: io.github.acme/absent -->"}));

    let [plain, signed, keyless, doubtful, altered] =
        ["plain", "signed", "keyless", "doubtful", "altered"].map(|name| world.image(name, none()));
    let layer = json!({"annotations": {"dev.cosignproject.cosign/signature": "x"}});
    world.put(
        "oci",
        &format!("v2/signed/manifests/{}.sig", signed.1.replace(':', "-")),
        json!({"schemaVersion": 2, "layers": [layer]}),
    );
    let bundle = sigstore.attest("acme/good", &keyless.1);
    world.refer(
        "keyless",
        &keyless.1,
        &[("https://sigstore.dev/cosign/sign/v1", bundle.clone()), ("provenance", bundle.clone())],
    );
    world.refer("doubtful", &doubtful.1, &[("provenance", bundle)]);
    world.edit("oci", &format!("v2/altered/manifests/{}", altered.1), |index| index["more"] = 1.into());
    let moved = world.oci_store("plain", "manifests", json!({"schemaVersion": 2}));

    let packages = [
        ("npx listed", "", "UC-2.1 note"),
        ("npx by-owner", "", "UC-2.1 note"),
        ("npx deleted", "UC-2.2", "UC-2.2 high"),
        ("npx retired", "UC-2.4", "UC-2.4 medium"),
        ("npx claims-another", "", "UC-2.3 medium"),
        ("npx archived", "UC-3.1", "UC-3.1 high"),
        ("npx small", "", "UC-3.1 medium"),
        ("npx github:acme/old", "UC-3.1", "UC-3.1 high"),
        ("npx attested", "", "PM-3.4 note"),
        ("npx forged", "UC-3.2", "UC-3.2 high"),
        ("npx unlinked", "", "PM-3.1 medium"),
        ("npx hidden", "PM-3.1", "PM-3.1 critical"),
        ("npx critical", "PM-1.1", "PM-1.1 critical"),
        ("npx on-critical", "PM-1.1", "PM-1.1 critical"),
        ("npx high", "PM-1.2", "PM-1.2 high"),
        ("npx on-high", "", "PM-1.2 high"),
        ("npx moderate", "PM-1.3", "PM-1.3 medium"),
        ("npx on-unrated", "", "PM-1.3 medium"),
        ("npx low", "", "PM-1.4 note"),
        ("npx hijacked@1.0.0", "PM-2.1", "PM-2.1 critical"),
        ("npx hijacked", "", "PM-1.0 note"),
        ("npx removed@3.0.0", "PM-2.1 PM-6.2", "PM-6.2 high"),
        ("npx @a/hijacked", "", "PM-8.0 note"),
        ("npx @a/removed", "PM-8.1", "PM-8.1 high"),
        ("npx @a/high", "", "PM-8.1 medium"),
        ("npx unused", "PM-6.1", "PM-6.1 high"),
        ("npx modest", "", "PM-6.1 medium"),
        ("uvx yanked==1.0", "PM-6.3", "UC-2.3 medium"),
    ];
    let images = [
        (plain.0.clone(), "", "CT-6.3 medium"),
        (plain.0.clone() + "0", "CT-5.3", "CT-5.3 high"),
        (format!("{}@{}", plain.0, moved["digest"].as_str().unwrap()), "", "CT-5.2 note"),
        (format!("{}@{}", altered.0, altered.1), "CT-5.2", "CT-5.2 critical"),
        (signed.0, "", "CT-6.1 note"),
        (keyless.0, "", "CT-4.1 note"),
        (doubtful.0, "", "CT-4.3 note"),
    ];
    let images = images.map(|(image, dangers, finding)| (format!("docker run {image}"), dangers, finding));
    packages.map(|(line, dangers, finding)| (line.to_owned(), dangers, finding)).into_iter().chain(images).collect()
}

/// A home with every kind of trouble in it.
pub fn troubled_home(world: &World) -> (Home, Vec<(String, &'static str, &'static str)>) {
    let sigstore = Sigstore::new();
    let cases = troubles(world, &sigstore);
    let servers: Map<String, Value> = cases.iter().map(|(line, ..)| (line.clone(), launch(line))).collect();
    (trusting(world.home(servers.into()), &sigstore), cases)
}

#[test]
fn every_online_finding_is_raised_where_it_belongs_and_has_a_receipt() {
    let (home, cases) = troubled_home(&World::new());
    let (report, checks) = (home.online(""), home.run("explain --json").json());
    let online: Vec<&Value> = items(&checks["checks"])
        .iter()
        .filter(|check| {
            check["online"] == true && check["applies_to"] != json!([]) && check["check_id"] != "http.oauth"
        })
        .collect();
    let kind = |id: &Value, severity: &Value| format!("{} {}", id.as_str().unwrap(), severity.as_str().unwrap());
    let (receipts, mut raised) = (texts(&report["lookups"]["receipts"], "digest"), BTreeSet::new());
    for ((line, dangers, wanted), server) in cases.iter().zip(items(&report["servers"])) {
        let is_online = |finding: &&Value| {
            online.iter().any(|check| check["check_id"] == finding["check_id"]) && finding["severity"] != "skip"
        };
        let found: Vec<&Value> = items(&server["findings"]).iter().filter(is_online).collect();
        let kinds: Vec<String> =
            found.iter().map(|it| kind(&it["metadata"]["checklist_id"], &it["severity"])).collect();
        assert!(
            ids(server, false) == *dangers && kinds.iter().any(|kind| kind == wanted),
            "{line}: {found:#?} {:#}",
            server["not_checked"]
        );
        for finding in found {
            let cited = items(&finding["receipts"]);
            assert!(
                !cited.is_empty() && cited.iter().all(|digest| receipts.contains(&digest.as_str().unwrap())),
                "{finding}"
            );
        }
        raised.extend(kinds);
    }
    let all: BTreeSet<String> = online
        .iter()
        .flat_map(|check| items(&check["rules"]))
        .map(|rule| kind(&rule["checklist_id"], &rule["severity"]))
        .collect();
    assert_eq!(raised, all);
}

#[test]
fn an_advisory_counts_once_and_shows_its_path_and_first_fix() {
    let world = World::new();
    world.pypi("top@1.0", json!({"requires_dist": ["Mid_dle[x]>=1", "never; sys_platform == 'plan9'"]}));
    world.pypi("mid-dle@1.0", json!({"requires_dist": ["leaf<2; extra == 'x'"]}));
    ["leaf@1.0", "leaf@2.0"].iter().for_each(|id| world.pypi(id, json!({})));
    world.advisory("PYSEC-1", "PyPI:leaf@1.0", "", json!({"aliases": ["CVE-1"]}));
    world.advisory("PYSEC-2", "PyPI:leaf@1.0", CRITICAL, json!({"withdrawn": ago(1)}));
    world.advisory("GHSA-1", "PyPI:leaf@1.0", HIGH, json!({"aliases": ["CVE-1"]}));
    let home = world.home(json!({"a": launch("uvx top")}));
    let report = home.online("");
    let found = items(&report["servers"][0]["findings"])
        .iter()
        .filter(|finding| finding["check_id"] == "package.vulnerability");
    let messages: Vec<&Value> = found.map(|finding| &finding["message"]).collect();
    assert_eq!(messages, ["GHSA-1 (CVSS 7.5) in top@1.0 > mid-dle@1.0 > leaf@1.0: A flaw; fixed in 2.0.0"]);

    let bill = home.run("audit --format cyclonedx .").json();
    assert_eq!(texts(&bill["components"], "name"), ["leaf", "mid-dle", "top", "a"]);
    assert_eq!(bill["dependencies"][1], json!({"ref": "pkg:pypi/mid-dle@1.0", "dependsOn": ["pkg:pypi/leaf@1.0"]}));
    assert_eq!(bill["vulnerabilities"][0]["affects"], json!([{"ref": "pkg:pypi/leaf@1.0"}]));
}

#[test]
fn not_listed_is_said_only_where_an_entry_could_have_been_found() {
    let world = World::new();
    world.npm("silent@1.0.0", json!({}));
    (1..4).for_each(|number| world.entry(&format!("com.example/other-{number}"), &[], json!({})));
    world.entry("com.example/notes", &["https://{tenant}.example.com/mcp"], json!({}));
    world.entry("com.example-evil/notes", &["https://other.example.com/x"], json!({}));
    let servers = json!({"a": launch("npx silent"), "b": {"url": "https://other.example.com/x"}, "c": launch("npx mcp-remote https://me.example.com/mcp/?team=1")});
    let report = world.home(servers).online("");
    let is_open =
        |server: &Value| texts(&server["not_checked"], "check_id").contains(&"universal.registry.verification");
    assert_eq!(items(&report["servers"]).iter().map(is_open).collect::<Vec<_>>(), [true, true, false]);
    assert_eq!(report["servers"][2]["recordChecks"]["of"], 5);
    assert!(report["servers"][0].get("recordChecks").is_none());
}

#[test]
fn a_token_asks_github_in_one_batch_and_gives_the_same_findings() {
    let world = World::new();
    world.repository("acme/old", json!({"archived": true}));
    world.repository("acme/closed", json!({"private": true}));
    let servers: Map<String, Value> = ["good", "old", "gone", "closed"]
        .iter()
        .map(|name| (name.to_string(), launch(&format!("npx acme/{name}"))))
        .collect();
    let messages = |home: Home| {
        items(&home.online("")["servers"])
            .iter()
            .map(|server| texts(&server["findings"], "message").join("\n"))
            .collect::<Vec<_>>()
    };
    let without = messages(world.home(servers.clone().into()));
    world.state().requests.clear();
    let mut home = world.home(servers.into());
    home.variables.push(("GITHUB_TOKEN".into(), "sesame".into()));
    assert_eq!(messages(home), without);
    assert!(without[3].contains("missing or private"));
    let mut asked: Vec<String> = world
        .requests("github")
        .iter()
        .map(|it| format!("{} {}", it.path.rsplit('/').next().unwrap(), it.headers["authorization"]))
        .collect();
    asked.sort();
    assert_eq!(asked, ["contributors Bearer sesame", "contributors Bearer sesame", "graphql Bearer sesame"]);
}

#[test]
fn an_ordinary_setup_still_passes_and_fits_on_one_screen() {
    let (world, (claude, cursor)) = (World::new(), ordinary_setup());
    world.npm("leaf@1.0.0", json!({}));
    world.advisory("GHSA-1", "npm:leaf@1.0.0", HIGH, json!({}));
    for name in "@example/server-memory @example/server-filesystem @example/browser-mcp example-search-mcp @example/docs-mcp @example/server-sequential-thinking mcp-remote".split(' ') {
        world.npm(&format!("{name}@1.0.0"), json!({"dependencies": {"leaf": "1"}, "mcpName": "io.github.acme/search"}));
    }
    world.entry("io.github.acme/search", &["npm:example-search-mcp@1.0.0"], json!({}));
    ["fetch", "time", "git"].iter().for_each(|name| world.pypi(&format!("example-server-{name}@1.0"), json!({})));
    let image = world.image("forge", json!({})).0;
    let local = |servers: Value| {
        json!({"mcpServers": servers})
            .to_string()
            .replace("registry.example/forge/forge-mcp-server", &image)
            .replace("example/database-mcp:latest", &image)
    };
    let home = world.home(json!({}));
    home.write("~/.claude.json", local(claude));
    home.write("~/.cursor/mcp.json", local(cursor));
    let run = home.run("audit --allow-private 127.0.0.1 --fail-on medium");
    assert!(run.status == 0 && run.says("15 servers: no dangers found") && run.says("7 of 9 met"), "{}", run.out);
    crate::formats::assert_fits_one_screen(&run.out);
}
