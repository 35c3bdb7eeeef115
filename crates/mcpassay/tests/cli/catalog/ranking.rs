//! The weekly ranking.

use serde_json::json;

use super::{Desk, package, repository};
use crate::home::{items, texts};
use crate::world::{Reply, with};

on_both_databases!(ranks_follow_from_corroborated_counts);

fn ranks_follow_from_corroborated_counts(desk: Desk) {
    for (name, downloads) in [("big", 1_000_000), ("small", 100)] {
        let owner = format!("io.github.acme/{name}");
        desk.release(&format!("{name}@1.0.0"), &owner, json!({}), "");
        desk.world.downloads(name, downloads);
        desk.list(&owner, with(package(name, "1.0.0"), repository("acme/good")));
    }
    desk.world.repository("solo/own", json!({}));
    desk.list("io.github.solo/own", repository("solo/own"));
    desk.list("io.github.thief/big", with(package("big", "1.0.0"), repository("acme/good")));
    desk.update();
    let first = desk.json("rank");
    assert_eq!(
        texts(&first["ranks"], "name"),
        ["io.github.acme/big", "io.github.acme/small", "io.github.solo/own", "io.github.thief/big"]
    );
    let points = |at: usize| &first["ranks"][at]["points"];
    assert_eq!([&points(0)["downloads"], &points(2)["community"], &first["ranks"][3]["index"]], [50.0, 25.0, 10.0]);
    // Two servers share 900 stars: 25 ln(451) / ln(901).
    assert_eq!(points(0)["community"], 22.457);
    assert!(items(&first["sources"]).iter().all(|it| it["url"].is_string() && it["accessed"].is_string()));

    desk.world.downloads("small", 9_000_000);
    assert_eq!(desk.json("rank"), first, "a published week stands");
    let mut forged = first.clone();
    forged["packages"][1]["downloads"] = 9_000_000.into();
    for (snapshot, status) in [(&first, 0), (&forged, 1)] {
        desk.home.write("week.json", snapshot.to_string());
        assert_eq!(desk.home.run("verify week.json").status, status);
    }

    desk.pass_hours(7 * 24);
    desk.json("sync");
    desk.world.fault("github", |request, reply| if request.path.contains("solo") { Reply::of(500, "") } else { reply });
    let second = desk.json("rank");
    assert!(second["void"]["community"].as_str().unwrap().contains("GitHub") && second["void"]["downloads"].is_null());
    assert!(items(&second["ranks"]).iter().all(|rank| rank["points"]["community"] == 0.0));
    assert_eq!(second["ranks"][0]["name"], "io.github.acme/small");
    assert!(desk.run("rank").says("Community counts for nobody this week"));
    assert_eq!(desk.json(&format!("rank --week {}", first["week"].as_str().unwrap())), first);
}

#[test]
fn packages_that_could_not_be_looked_up_void_their_signal() {
    let desk = Desk::new();
    desk.release("big@1.0.0", "com.acme/big", json!({}), "");
    desk.list("com.acme/big", package("big", "1.0.0"));
    desk.world.fault("npm", |_, _| Reply::of(403, "{}"));
    desk.json("sync");
    assert_eq!(desk.json("refresh")["incomplete"], 1);
    assert!(desk.json("rank")["void"]["downloads"].as_str().unwrap().contains("could not be looked up"));
}

#[test]
fn recency_earns_points_and_a_ranked_server_is_probed_more_often() {
    use crate::world::{ago, mcp::Mcp};
    let (desk, ranked, later) = (Desk::new(), Mcp::new(json!([])), Mcp::new(json!([])));
    for (name, days) in [("fresh", 1), ("stale", 400)] {
        desk.world.repository(&format!("acme/{name}"), json!({"pushed_at": ago(days)}));
        desk.list(
            &format!("io.github.acme/{name}"),
            with(repository(&format!("acme/{name}")), super::remote(&ranked.url)),
        );
    }
    desk.json("sync");
    let ranks = desk.json("rank")["ranks"].take();
    assert_eq!([0, 1].map(|at| ranks[at]["points"]["maintenance"].clone()), [15.0, 0.0]);
    desk.list("com.acme/later", super::remote(&later.url));
    desk.update();
    desk.pass_hours(2);
    desk.update();
    assert_eq!([ranked, later].map(|mcp| mcp.methods().iter().filter(|it| *it == "initialize").count()), [2, 1]);
}
