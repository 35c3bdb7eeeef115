//! No failure of any service turns a check into a pass or a fail.

use std::time::Duration;

use serde_json::{Value, json};

use crate::check::outcomes;
use crate::home::{Home, items, launch, texts};
use crate::online::HIGH;
use crate::world::{Reply, SERVICES, World};

type Fault = fn(Reply) -> Reply;

const FAULTS: [(&str, Fault); 9] = [
    ("down", |_| Reply::of(503, "")),
    ("slow", |reply| Reply { delay: Duration::from_secs(30), ..reply }),
    ("rate-limited", |_| Reply::of(429, "{}").with("retry-after", 3600)),
    ("out of quota", |_| Reply::of(403, json!({"message": "no"})).with("x-ratelimit-remaining", 0)),
    ("cut off", |reply| Reply { is_cut: true, ..reply }),
    ("truncated", |reply| Reply { status: 200, body: reply.body[..reply.body.len() / 2].to_vec(), ..reply }),
    ("a portal's page", |_| Reply::of(200, "<html><a href='/login'>Sign in</a></html>")),
    ("an empty object", |_| Reply::ok(json!({}))),
    ("an empty list", |_| Reply::ok(json!([]))),
];

/// The checks and the record checks that cannot be decided without a service.
fn rests_on(service: &str) -> (&'static str, &'static [usize], &'static [usize]) {
    match service {
        "registry" => ("universal.registry.verification", &[0, 1, 2], &[]),
        "npm" => ("package.vulnerability package.distribution package.repository", &[0], &[6, 7, 8, 9]),
        "pypi" => ("package.vulnerability package.distribution package.repository", &[1], &[]),
        "osv" => ("package.vulnerability", &[0, 1], &[9]),
        "github" => ("universal.github.trust", &[0, 1, 2], &[2, 3, 4, 5]),
        "downloads" => ("package.distribution", &[0, 1], &[]),
        _ => ("container.registry.existence container.registry.signature", &[2], &[]),
    }
}

fn setup() -> (World, Home) {
    let world = World::new();
    world.npm("leaf@1.0.0", json!({}));
    world.advisory("GHSA-1", "npm:leaf@1.0.0", HIGH, json!({}));
    world.npm("@a/notes@1.0.0", json!({"mcpName": "io.github.acme/notes", "dependencies": {"leaf": "1"}}));
    world.pypi("notes@1.0", json!({"description": "mcp-name: io.github.acme/py"}));
    let labels = json!({"io.modelcontextprotocol.server.name": "io.github.acme/image", "org.opencontainers.image.source": "https://github.com/acme/good"});
    let image = world.image("notes", labels).0;
    for (name, listed) in
        [("notes", "npm:@a/notes@1.0.0"), ("py", "pypi:notes@1.0"), ("image", &format!("oci:{image}"))]
    {
        world.entry(&format!("io.github.acme/{name}"), &[listed], json!({}));
    }
    let home = world.home(
        json!({"a": launch("npx @a/notes"), "b": launch("uvx notes"), "c": launch(&format!("docker run {image}"))}),
    );
    (world, home)
}

fn claims(server: &Value) -> Vec<String> {
    items(&server["findings"])
        .iter()
        .map(|it| format!("{} {} {}", it["check_id"], it["metadata"]["checklist_id"], it["severity"]))
        .collect()
}

#[test]
fn no_failure_of_any_service_decides_a_check() {
    let (_world, home) = setup();
    let healthy = home.online("");
    for server in items(&healthy["servers"]) {
        // These packages have no archive, and the image names no commit that exists.
        let open = ["tools.description", "tools.conflict", "source.flows", "source.secrets", "source.hooks"];
        assert_eq!(texts(&server["not_checked"], "check_id"), open);
    }
    let (sound, sound_records) = (items(&healthy["servers"]), outcomes(&healthy["servers"][0]["recordChecks"]));
    std::thread::scope(|scope| {
        for (service, (name, fault)) in SERVICES.iter().flat_map(|service| FAULTS.map(|fault| (*service, fault))) {
            let (sound_records, sound_gaps) = (&sound_records, &healthy["summary"]["not_checked"]);
            let run = move || {
                let (world, home) = setup();
                world.fault(service, move |_, reply| fault(reply));
                let timeout = if name == "slow" { "--timeout 3" } else { "" };
                let (report, (checks, servers, records)) = (home.online(timeout), rests_on(service));
                for (at, server) in items(&report["servers"]).iter().enumerate() {
                    let new: Vec<String> =
                        claims(server).into_iter().filter(|claim| !claims(&sound[at]).contains(claim)).collect();
                    assert!(new.is_empty(), "{service} {name}: new findings {new:?}");
                    for check in checks.split(' ').filter(|_| servers.contains(&at)) {
                        let is_open = texts(&server["not_checked"], "check_id").contains(&check);
                        assert!(
                            is_open && !texts(&server["findings"], "check_id").contains(&check),
                            "{service} {name}: {check} was decided"
                        );
                    }
                }
                let checked =
                    outcomes(&home.run(&format!("check --json {timeout} io.github.acme/notes")).json()["recordChecks"]);
                for (number, (got, sound)) in (1..).zip(checked.chars().zip(sound_records.chars())) {
                    let must_be_open = service == "registry" || records.contains(&number);
                    assert!(got == 'U' || (got == sound && !must_be_open), "{service} {name}: {checked}");
                }
                // Nothing of the failure stays in the cache, except what is a true answer: `[]` means "no count".
                world.state().faults.clear();
                let is_mended = home.online("")["summary"]["not_checked"] == *sound_gaps;
                assert!(is_mended || (service, name) == ("downloads", "an empty list"), "after {service} {name}");
            };
            // The slow cases only wait, so they run side by side.
            let thread = scope.spawn(run);
            if name != "slow" {
                thread.join().unwrap();
            }
        }
    });
}
