//! Following registries, and loading files.

use serde_json::json;

use super::{Desk, remote};
use crate::world::{OFFICIAL, Reply, World};

on_both_databases!(
    a_sync_takes_what_changed,
    a_failed_sync_removes_nothing,
    a_file_touches_only_its_rows,
    further_registries_ground_no_label
);

fn list_many(desk: &Desk, count: usize) {
    (0..count).for_each(|number| desk.list(&format!("io.github.u{number}/thing"), json!({})));
}

fn a_sync_takes_what_changed(desk: Desk) {
    list_many(&desk, 5);
    desk.list("io.github.farm/spam", json!({}));
    desk.list("io.github.acme/odd", json!({"version": 7, "remotes": "no list"}));
    desk.list("io.github.acme/nul", json!({"description": "a\u{0}b", "title": "\u{0}"}));
    let mut superseded = desk.row("io.github.u0/thing", "active", json!({"version": "0.1.0"}));
    superseded["_meta"][OFFICIAL]["isLatest"] = false.into();
    desk.world.state().entries.push(superseded);
    let first = desk.json("sync");
    assert_eq!([&first["servers"], &first["sources"][0]["rows"]["bad"]], [7, 1]);
    assert_eq!(desk.show("io.github.u0/thing")["version"], "1.0.0");

    desk.pass_hours(1);
    desk.json("sync");
    desk.pass_hours(1);
    desk.list("io.github.u1/thing", json!({"version": "1.1.0"}));
    let rows = desk.json("sync")["sources"][0]["rows"].take();
    assert_eq!([&rows["updated"], &rows["unchanged"]], [1, 0], "only what changed is asked for");

    // Only the daily full pass can notice a row that is gone without a word.
    desk.world
        .state()
        .entries
        .retain(|row| row["server"]["name"] != "io.github.u2/thing" && row["server"]["version"] != 7);
    assert_eq!(desk.json("sync")["servers"], 7);
    desk.pass_hours(24);
    assert_eq!(desk.json("sync")["servers"], 6);

    desk.settle("exclude = ['io.github.farm/*']");
    assert_eq!((desk.json("sync")["servers"].as_u64(), desk.names("spam").len()), (Some(5), 0));
}

fn a_failed_sync_removes_nothing(desk: Desk) {
    list_many(&desk, 6);
    desk.json("sync");
    desk.world.state().entries.remove(5);
    desk.world.state().entries[0]["_meta"][OFFICIAL]["status"] = "deleted".into();
    for later_pages in [
        Reply::of(500, ""),
        Reply::of(200, "<html>"),
        Reply::ok(json!({"servers": [], "metadata": {"nextCursor": "a+b:2"}})),
    ] {
        desk.world.fault(
            "registry",
            move |request, reply| if request.query.contains_key("cursor") { later_pages.clone() } else { reply },
        );
        let run = desk.run("sync --full");
        assert!(run.status == 3 && run.says("has 6 servers") && run.says("nothing of it was removed"), "{}", run.out);
    }
    desk.world.fault("registry", |_, _| Reply::ok(json!({"servers": []})));
    assert!(
        desk.run("sync --full").says("6 rows are gone from the list without being marked as deleted, and were kept")
    );
    desk.world.mend("registry");
    assert_eq!(desk.json("sync --full")["servers"], 4);
}

fn a_file_touches_only_its_rows(desk: Desk) {
    list_many(&desk, 2);
    desk.json("sync");
    let row = desk.row("com.acme/café", "active", json!({}));
    let good = desk.row("com.acme/notes", "active", json!({"description": "Café notes"}));
    let huge = desk.row("com.acme/huge", "active", json!({"description": "x".repeat(600_000)}));
    let rows = desk.load(&[row, json!([1]), huge, good.clone()]);
    assert_eq!([&rows["added"], &rows["bad"]], [1, 3]);
    assert!(rows["problems"][2].as_str().unwrap().contains("line 3: it is larger than the limit"));
    let record = desk.show("com.acme/notes");
    assert_eq!((&record["origin"], &record["sources"][0]["receipt"]), (&json!("imported"), &json!(null)));
    assert_eq!(desk.json("sync --full")["servers"], 3);

    let utf16 =
        format!("\u{feff}# a comment\r\n{good}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    desk.home.write("saved.jsonl", utf16);
    assert_eq!(desk.json("sync --from saved.jsonl")["sources"][0]["rows"]["unchanged"], 1);
    desk.home.write("other.json", "{\n \"servers\": []\n}");
    let run = desk.run("sync --from other.json");
    assert!(run.status == 2 && run.says("one to a line"), "{}", run.err);
}

fn further_registries_ground_no_label(desk: Desk) {
    let further = World::new();
    further.state().entries.push(desk.row("com.stripe/claimed", "active", json!({})));
    further.state().entries.push(desk.row("com.acme/both", "active", json!({"version": "9.0.0"})));
    desk.list("com.acme/both", json!({}));
    desk.settle(&format!("registries = ['http://{}']", further.addresses["registry"]));
    desk.json("sync");
    let claimed = desk.show("com.stripe/claimed");
    assert_eq!(
        json!([claimed["origin"], claimed["authority"], claimed["domain_verified"], claimed["confidence"]]),
        json!(["further", "unknown", false, null])
    );
    assert_eq!(desk.show("com.acme/both")["version"], "1.0.0");
    desk.list_as("com.acme/both", "deleted", json!({}));
    assert_eq!(desk.json("sync --full")["servers"], 1, "what the registry deleted stays away");
    desk.settle("");
    assert_eq!(desk.json("sync")["servers"], 0);
}

#[test]
fn addresses_that_are_not_probed_say_why() {
    let desk = Desk::new();
    desk.settle("do_not_probe = ['asked.dev']");
    let cases = [
        ("http://localhost:3000/mcp", "own machine"),
        ("http://10.1.2.3/mcp", "private network"),
        ("https://93.184.215.14/mcp", "raw IP address"),
        ("https://a.ngrok-free.app/mcp", "temporary tunnel"),
        ("https://{tenant}.acme.dev/mcp", "your own values"),
        ("https://mcp.asked.dev/mcp", "asked us not to"),
    ];
    cases.iter().zip(0..).for_each(|((url, _), at)| desk.list(&format!("com.acme/s{at}"), remote(url)));
    for command in ["sync", "refresh"] {
        assert_eq!(desk.home.run(&format!("catalog {command}")).status, 0);
    }
    for ((_, why), at) in cases.iter().zip(0..) {
        let record = desk.home.run(&format!("catalog show --json com.acme/s{at}")).json();
        assert!(
            record["status"] == "not_checked" && record["status_reason"].as_str().unwrap().contains(why),
            "{record}"
        );
        assert!(record["health"]["setback"].is_null(), "it was tried");
    }
}
