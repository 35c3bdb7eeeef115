//! The gateway's promises: the guard, credentials, limits, pacing and the cache.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Map, Value, json};

use crate::home::{Home, ids, items, launch, random, texts};
use crate::world::{Reply, SERVICES, World, ago};

fn one_package() -> (World, Home) {
    let world = World::new();
    world.npm("notes@1.0.0", json!({}));
    let home = world.home(json!({"a": launch("npx notes"), "b": launch("npx -y notes@1")}));
    (world, home)
}

fn cache_files(home: &Home) -> Vec<std::path::PathBuf> {
    std::fs::read_dir(home.root.join("state/cache/replies-v1")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Makes every cached reply three days old.
fn age_cache(home: &Home) {
    for path in cache_files(home) {
        let text = std::fs::read_to_string(&path).unwrap();
        let (receipt, body) = text.split_once('\n').unwrap();
        let receipt = crate::world::with(serde_json::from_str(receipt).unwrap(), json!({"at": ago(3)}));
        std::fs::write(path, format!("{receipt}\n{body}")).unwrap();
    }
}

#[test]
fn data_cannot_steer_a_request_to_a_private_address() {
    let (world, mut home) = one_package();
    let image = world.image("a", json!({})).0;
    let port = world.addresses["oci"].rsplit(':').next().unwrap().to_owned();
    let servers = json!({"ip": launch(&format!("docker run {image}")), "name": launch(&format!("docker run localhost:{port}/a:1")), "redirect": launch("npx notes")});
    home.write(".mcp.json", json!({"mcpServers": servers}).to_string());
    world.fault("npm", move |_, _| Reply::of(302, "").with("location", format!("http://127.0.0.1:{port}/x")));
    let report = home.run("audit --json .").json();
    for server in items(&report["servers"]) {
        assert!(
            texts(&server["not_checked"], "reason").iter().any(|reason| reason.contains("is a private address")),
            "{server:#}"
        );
    }
    assert!(world.requests("oci").is_empty());
    home.variables.push(("MCPASSAY_HOME".into(), home.root.join("other").display().to_string()));
    assert!(texts(&home.online("")["servers"][1]["findings"], "check_id").contains(&"container.registry.existence"));
}

#[test]
fn credentials_reach_their_own_origin_only_and_are_never_stored() {
    let (world, mut home) = one_package();
    let (token, secret) = (random(30), format!("ghp{}{}", '_', random(40).to_uppercase()));
    home.write("~/.npmrc", format!("//{}/:_authToken={token}\n", world.addresses["npm"]));
    home.write(".npmrc", format!("//{}/:_authToken=${{GITHUB_TOKEN}}\n", world.addresses["osv"]));
    home.write("b.mcp.json", json!({"mcpServers": {"c": launch(&format!("npx {secret}")), "d": {"url": format!("https://h.example.com/?key={secret}")}}}).to_string());
    home.variables.push(("GITHUB_TOKEN".into(), token.clone()));
    let mirror = world.addresses["pypi"].clone();
    world.fault("npm", move |request, _| {
        Reply::of(307, "").with("location", format!("http://{mirror}/{}", request.path))
    });
    let document = world.state().documents[&("npm", "notes".to_owned())].clone();
    world.put("pypi", "notes", document);
    let report = home.online("--bundle b.gz").to_string();

    for service in SERVICES {
        let is_own = ["npm", "github"].contains(&service);
        assert!(
            world
                .requests(service)
                .iter()
                .all(|it| format!("{it:?}").contains(&token) == is_own && !format!("{it:?}").contains(&secret)),
            "{service}"
        );
    }
    assert!(["npm", "github", "pypi", "osv"].iter().all(|service| !world.requests(service).is_empty()));
    let stored = cache_files(&home).into_iter().map(|path| std::fs::read_to_string(path).unwrap());
    let bundle = crate::bundles::unpack(&home.project.join("b.gz")).to_string();
    assert!(stored.chain([report, bundle]).all(|text| !text.contains(&token) && !text.contains(&secret)));
    assert_eq!(home.run("verify b.gz").status, 0);
}

#[test]
fn private_packages_are_never_named_to_a_public_service() {
    let (world, private) = (World::new(), World::new());
    world.npm("leaf@1.0.0", json!({}));
    world.advisory("MAL-1", "npm:leaf@1.0.0", "", json!({}));
    world.npm("inhouse-marked@1.0.0", json!({"repository": "inhouse/marked"}));
    private.npm(
        "@inhouse/a@1.0.0",
        json!({"dependencies": {"leaf": "1"}, "repository": "inhouse/a", "mcpName": "com.inhouse/a"}),
    );
    private.pypi("inhouse-py@1.0", json!({"project_urls": {"Source": "https://github.com/inhouse/py"}}));
    let mut home = world.home(json!({
        "scoped": launch("npx @inhouse/a"),
        "marked": launch("npx inhouse-marked"),
        "extra": launch("uvx inhouse-py"),
        "foreign": launch("npx --registry https://r.example inhouse-foreign"),
    }));
    home.write("~/.npmrc", format!("@inhouse:registry=http://{}/\n", private.addresses["npm"]));
    home.write(crate::policy::USER_POLICY, "[lookups]\nprivate_packages = ['npm:inhouse-m*']");
    home.variables.push(("PIP_EXTRA_INDEX_URL".into(), format!("http://{}/simple", private.addresses["pypi"])));
    let report = home.online("");
    assert_eq!(ids(&report["servers"][0], false), "PM-2.1", "its public dependencies are still checked");
    assert!(
        items(&report["servers"])
            .iter()
            .all(|server| texts(&server["not_checked"], "check_id").contains(&"package.vulnerability"))
    );
    let told: Vec<String> = world
        .state()
        .requests
        .iter()
        .filter(|(_, it)| format!("{it:?}").contains("inhouse"))
        .map(|(service, it)| format!("{service} {}", it.path))
        .collect();
    assert_eq!(told, ["npm inhouse-marked"], "only the user's own mirror hears of it");

    home.write("mcpassay.toml", "[lookups.addresses]\nosv = 'http://r.example'");
    assert!(home.run("audit .").says("may hold policy only"));
}

#[test]
fn a_question_is_asked_once_then_cached_then_revalidated() {
    let (world, home) = one_package();
    world.fault("npm", |request, reply| {
        if request.headers.contains_key("if-none-match") { Reply::of(304, "") } else { reply.with("etag", "\"1\"") }
    });
    let first = home.online("");
    let asked = world.state().requests.len();
    assert_eq!((world.requests("npm").len(), world.requests("osv").len()), (1, 1));
    assert_eq!((home.online(""), world.state().requests.len()), (first.clone(), asked));

    age_cache(&home);
    let offline = home.audit(".");
    assert!(offline.says("from the cache, and are up to 3 days old"), "{}", offline.out);
    let messages = |report: &Value| texts(&report["servers"][0]["findings"], "message").join("\n");
    assert_eq!((messages(&home.report(".")), world.state().requests.len()), (messages(&first), asked));
    assert_eq!(messages(&home.online("")), messages(&first));
    assert_eq!(world.requests("npm")[1].headers["if-none-match"], "\"1\"");

    age_cache(&home);
    world.fault("osv", |_, _| Reply::of(500, ""));
    assert_eq!(home.run("audit --require PM-1 .").status, 3, "a stale answer does not stand in for a failed one");
}

#[test]
fn concurrent_runs_and_a_damaged_cache_give_the_same_report() {
    let (_world, home) = one_package();
    let page = || home.run("audit -v .").out;
    let pages: Vec<String> =
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(page)).map(|run| run.join().unwrap()).into());
    cache_files(&home).iter().for_each(|path| std::fs::write(path, "{\n").unwrap());
    assert!(pages.iter().all(|other| *other == page()) && pages[0].contains("PM-1.0"));
}

#[test]
fn short_limits_are_waited_out_and_a_failing_host_is_left_alone() {
    let (world, home) = one_package();
    let count = AtomicUsize::new(0);
    world.fault("osv", move |_, reply| match count.fetch_add(1, Ordering::Relaxed) {
        0 => Reply::of(429, "").with("retry-after", 1),
        1 => Reply::of(502, ""),
        _ => reply,
    });
    assert_eq!((home.run("audit --require PM-1 .").status, world.requests("osv").len()), (0, 3));

    let many: Map<String, Value> = (0..100).map(|at| (at.to_string(), launch(&format!("npx acme/r{at}")))).collect();
    for (fault, most) in [
        (Reply::of(429, "").with("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), 8),
        (Reply { delay: std::time::Duration::from_secs(9), ..Reply::of(200, "") }, 16),
    ] {
        world.state().requests.clear();
        world.fault("github", move |_, _| fault.clone());
        let report = world.home(many.clone().into()).online("--timeout 0.5");
        assert!(world.requests("github").len() <= most, "{} requests", world.requests("github").len());
        assert_eq!(
            items(&report["lookups"]["receipts"]).iter().filter(|receipt| receipt["failure"].is_string()).count(),
            100
        );
    }
}

#[test]
fn a_reply_is_capped_after_decompression() {
    let (world, home) = one_package();
    for (size, is_read) in [(31 << 20, true), (33 << 20, false)] {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(&[&b"[{\"name\": \"notes\", \"downloads\": 1}]"[..], &vec![b' '; size]].concat()).unwrap();
        let reply = Reply { body: packer.finish().unwrap(), ..Reply::of(200, "") }.with("content-encoding", "gzip");
        world.fault("downloads", move |_, _| reply.clone());
        let _ = std::fs::remove_dir_all(home.root.join("state"));
        let run = home.run("audit .");
        assert_eq!(
            (run.says("had 1 downloads"), run.says("larger than the limit of 32 MiB")),
            (is_read, !is_read),
            "{}",
            run.out
        );
    }
}
