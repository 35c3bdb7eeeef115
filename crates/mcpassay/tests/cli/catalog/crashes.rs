//! Killed processes, and a database that restarts.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Desk, package, remote, repository, sharing::exported, wait_until};
use crate::world::mcp::{Mcp, tool};
use crate::world::{Reply, with};

on_both_databases!(killed_runs_lose_and_double_nothing, workers_share_a_rate_budget);

/// Lists servers that each have an address, and of which the first `packages` have a package and a repository too.
fn fill(desk: &Desk, servers: usize, packages: usize) -> Arc<AtomicUsize> {
    let probed = Arc::new(AtomicUsize::new(0));
    let count = probed.clone();
    let mcp = Mcp::with(json!([tool("add", "Adds.")]), move |method, _| {
        count.fetch_add(usize::from(method == "initialize"), SeqCst);
        std::thread::sleep(Duration::from_millis(10));
        None
    });
    for number in 0..servers {
        let (name, mut server) = (format!("io.github.acme/s{number}"), remote(&format!("{}/{number}", mcp.url)));
        if number < packages {
            desk.release(&format!("s{number}@1.0.0"), &name, json!({}), "");
            desk.world.repository(&format!("acme/s{number}"), json!({}));
            server =
                with(with(server, package(&format!("s{number}"), "1.0.0")), repository(&format!("acme/s{number}")));
        }
        desk.list(&name, server);
    }
    probed
}

fn assert_each_job_counted_once(desk: &Desk, servers: usize, packages: usize) {
    let rows = exported(desk);
    let of = |table: &'static str| rows.iter().filter(move |row| row[0] == table);
    let finished: Vec<_> = of("jobs").filter(|job| job[2].as_str().unwrap().contains('/')).map(|job| &job[6]).collect();
    assert_eq!(finished, vec![1; servers + 2 * packages]);
    assert_eq!(
        [of("servers").count(), of("entries").count(), of("tools").count(), of("changes").count()],
        [servers; 4]
    );
    for row in of("servers") {
        let facts: Value = serde_json::from_str(row[3].as_str().unwrap()).unwrap();
        let days = &facts["checked"]["health"]["days"];
        assert!(days[0]["passed"] == 1 && days[1].is_null(), "{facts}");
    }
    assert_eq!(desk.json("search add --status working")["total"], servers);
}

fn killed_runs_lose_and_double_nothing(desk: Desk) {
    let probed = fill(&desk, 140, 20);
    let asked = |service| desk.world.requests(service).len();
    let kill_when = |command: &str, has_begun: &dyn Fn() -> bool| {
        let mut running = desk.spawn(command);
        wait_until(command, has_begun);
        assert!(running.0.try_wait().unwrap().is_none(), "{command} ended before it was killed");
    };
    let slow = |service| desk.world.fault(service, |_, reply| Reply { delay: Duration::from_millis(100), ..reply });

    slow("registry");
    kill_when("catalog sync", &|| asked("registry") >= 4);
    desk.world.mend("registry");
    assert_eq!(desk.json("sync")["servers"], 140);

    kill_when("catalog refresh", &|| probed.load(SeqCst) > 20);
    desk.json("refresh");
    assert_each_job_counted_once(&desk, 140, 20);

    slow("github");
    let before = asked("github");
    kill_when("catalog rank", &|| asked("github") > before);
    assert_eq!(desk.json("status")["weeks"], json!([]));
    assert_eq!(crate::home::items(&desk.json("rank")["ranks"]).len(), 140);
    assert_eq!(exported(&desk).iter().filter(|row| row[0] == "snapshots").count(), 1);
}

#[test]
fn three_workers_outlive_a_kill_and_a_restart_of_postgresql() {
    const SERVERS: usize = 700;
    let Some(desk) = Desk::on_postgres() else { return };
    let (probed, postgres) = (fill(&desk, SERVERS, 40), desk.postgres.as_ref().unwrap());
    desk.json("sync");
    let mut workers: Vec<_> = (0..3).map(|_| desk.spawn("worker")).collect();
    wait_until("the workers are busy", || probed.load(SeqCst) > 150);
    workers.pop();
    assert!(postgres.crash() && probed.load(SeqCst) < SERVERS);
    std::thread::sleep(Duration::from_secs(1));
    postgres.resume();
    wait_until("no job is due", || {
        std::thread::sleep(Duration::from_millis(300));
        let jobs = desk.json("status")["jobs"].take();
        ["probe", "package", "repository"].iter().all(|kind| jobs[kind]["due"] == 0)
    });
    assert!(workers.iter_mut().all(|worker| worker.0.try_wait().unwrap().is_none()), "a worker gave up");
    assert_each_job_counted_once(&desk, SERVERS, 40);
}

fn workers_share_a_rate_budget(desk: Desk) {
    fill(&desk, 30, 30);
    desk.settle("requests_per_hour = { github = 1 }");
    desk.json("sync");
    let mut runs: Vec<_> = (0..3).map(|_| desk.spawn("catalog refresh")).collect();
    assert!(runs.iter_mut().all(|run| run.0.wait().unwrap().success()));
    // The burst is 20, and each process on its own would spend that.
    let asked = desk.world.requests("github").len();
    assert!((10..=20).contains(&asked), "{asked}");
    assert!(desk.run("refresh").says("wait for GitHub's rate limit"));
}
