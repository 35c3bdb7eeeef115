//! Hosts, origins, limits, logs, metrics and shutdown.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Site, log_of};
use crate::catalog::{Desk, wait_until};
use crate::world::mcp::Mcp;

#[test]
fn only_our_names_and_our_pages_are_admitted() {
    let desk = Desk::new();
    let site = Site::start(&desk, "--no-jobs", "public_url = 'https://assay.acme.dev'\nhosts = ['assay.internal']");
    for (host, status) in
        [("assay.acme.dev", 200), ("assay.internal:80", 200), ("localhost:1", 200), ("evil.dev", 403), ("", 403)]
    {
        assert_eq!(site.ask("GET /", &[&format!("host: {host}")], "").status, status, "{host}");
    }
    for path in ["/mcp", "/playground/request", "/check-again/a.b/c"] {
        assert_eq!(site.ask(&format!("POST {path}"), &["origin: https://evil.dev"], "").status, 403);
    }
    let page = site.get("/nowhere");
    assert!(page.body.contains("<html") && page.header("content-security-policy").starts_with("default-src 'none'"));
    assert!(site.page("/llms.txt").contains("https://assay.acme.dev/AGENTS.md"));
    assert_eq!([4086, 4087].map(|length| site.get(&format!("/search?q={}", "a".repeat(length))).status), [200, 414]);
    for path in ["/mcp", "/playground/request"] {
        assert_eq!(site.post(path, &json!("a".repeat(256 << 10))).status, 413, "{path}");
    }
}

#[test]
fn each_client_has_its_own_limit() {
    let desk = Desk::new();
    for (proxies, due) in [("[]", [200, 200, 429, 429]), ("['127.0.0.1']", [200, 200, 429, 200])] {
        let site = Site::start(&desk, "--no-jobs", &format!("requests_per_minute = 2\ntrusted_proxies = {proxies}"));
        let senders = ["1.1.1.1", "9.9.9.9, 1.1.1.1", "8.8.8.8, 1.1.1.1", "2.2.2.2"];
        assert_eq!(senders.map(|it| site.ask("GET /api", &[&format!("x-forwarded-for: {it}")], "").status), due);
        assert_eq!(site.get("/healthz").status, 200);
    }
}

#[test]
fn it_logs_counts_and_lets_a_request_finish() {
    let desk = Desk::new();
    let mut site = Site::start(&desk, "--no-jobs", "playground_allow_private = ['127.0.0.1']");
    site.page("/search?q=private");
    assert!(site.page("/metrics").contains("mcpassay_http_requests_total{route=\"/search\",status=\"200\"} 1\n"));
    let first: Value = serde_json::from_str(log_of(&desk).lines().next().unwrap()).unwrap();
    assert!(first["path"] == "/search" && first["at"].is_string() && !log_of(&desk).contains("private"));

    let slow = Mcp::with(json!([]), |_, _| {
        std::thread::sleep(Duration::from_millis(300));
        None
    });
    std::thread::scope(|scope| {
        let answer = scope.spawn(|| site.post("/playground/request", &json!({"url": slow.url})).json());
        wait_until("the request is under way", || !slow.methods().is_empty());
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &format!("kill {}", site.process.0.id())])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(answer.join().unwrap()["outcome"], "listed");
    });
    assert!(site.process.0.wait().unwrap().success());
}

#[test]
fn one_client_cannot_take_all_connections() {
    let desk = Desk::new();
    let site = Site::start(&desk, "--no-jobs", "");
    let connect = || std::net::TcpStream::connect(&site.address).unwrap();
    let mut idle: Vec<_> = (0..64).map(|_| connect()).collect();
    let mut refused = connect();
    refused.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
    assert_eq!(std::io::Read::read(&mut refused, &mut [0]).unwrap(), 0);
    std::io::Write::write_all(&mut idle[63], b"GET /healthz HTTP/1.0\r\nhost: localhost\r\n\r\n").unwrap();
    assert!(std::io::read_to_string(&idle[63]).unwrap().ends_with("ok\n"));
}
