//! Moving a catalog, and taking another run's records from one.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::{Desk, wait_until};
use crate::site::{NOTES, fill};
use crate::world::SERVICES;

on_both_databases!(other_runs_spend_no_quota);

pub fn exported(desk: &Desk) -> Vec<Value> {
    assert_eq!(desk.run("export all.gz").status, 0);
    let file = flate2::read::GzDecoder::new(std::fs::File::open(desk.home.project.join("all.gz")).unwrap());
    BufReader::new(file).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
}

#[test]
fn an_export_moves_a_catalog_between_the_databases() {
    let Some(there) = Desk::on_postgres() else { return };
    let (here, back) = (Desk::new(), Desk::new());
    fill(&here);
    let ranking = here.json("rank");
    let sorted = |desk: &Desk| exported(desk).iter().map(Value::to_string).collect::<std::collections::BTreeSet<_>>();
    let rows = sorted(&here);
    for (from, to) in [(&here, &there), (&there, &back)] {
        let bytes = std::fs::read(from.home.project.join("all.gz")).unwrap();
        to.home.write("cut.gz", &bytes[..bytes.len() - 40]);
        assert!(to.run("import cut.gz").says("nothing was imported"));
        to.home.write("whole.gz", bytes);
        assert_eq!(to.run("import whole.gz").status, 0);
        assert!(to.run("import whole.gz").says("not empty"));
        assert_eq!(sorted(to), rows);
        assert_eq!(
            (to.names("juggle"), &to.show(NOTES)["counted"]),
            (vec!["com.acme/live".to_owned()], &here.show(NOTES)["counted"])
        );
        assert_eq!(to.json(&format!("rank --week {}", ranking["week"].as_str().unwrap())), ranking);
    }
}

fn other_runs_spend_no_quota(desk: Desk) {
    fill(&desk);
    let asked = || SERVICES.map(|service| desk.world.requests(service).len()).iter().sum::<usize>();
    // A runner that has the database alone, and none of the operator's settings.
    let (mut runner, before) = (crate::home::Home::new(), asked());
    let database =
        desk.postgres.as_ref().map_or(desk.home.root.join("state/catalog.db").display().to_string(), |it| it.url());
    runner.variables.push(("MCPASSAY_DATABASE_URL".into(), database));
    let check = |target: &str| runner.run(&format!("check --json --catalog {target}")).json();
    let known = check(NOTES)["recordChecks"].take();
    assert_eq!((&known["met"], &known["of"]), (&desk.show(NOTES)["recordChecks"]["met"], &json!(9)), "{known:#}");

    desk.world.npm("unlisted@1.0.0", json!({}));
    desk.world.advisory("MAL-1", "npm:unlisted@1.0.0", "", json!({}));
    assert!(check("npm:unlisted")["not_checked"].to_string().contains("no worker of it is running"));
    assert_eq!(asked(), before);
    let _worker = desk.spawn("worker");
    wait_until("a worker answers", || check("npm:unlisted")["findings"].to_string().contains("MAL-1"));
}
