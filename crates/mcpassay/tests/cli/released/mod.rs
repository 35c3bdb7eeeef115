//! Files that an earlier release wrote. They are never regenerated, and must always open.

use crate::home::Home;

#[test]
fn a_lock_of_format_1_still_decides() {
    let (home, tools) = (Home::new(), include_str!("tools.json"));
    home.write(".mcp.json", include_str!("config.json"));
    home.write("mcpassay.lock", include_str!("format-1.lock"));
    for (tools, status) in [(tools.to_owned(), 0), (tools.replace("Adds", "Drops"), 1)] {
        home.write("tools.json", tools);
        assert_eq!(home.audit("--locked --require lock.drift --tools notes=tools.json").status, status);
    }
}

#[test]
fn a_bundle_of_method_1_still_opens() {
    let home = Home::new();
    home.write("b", include_bytes!("format-1.bundle"));
    let run = home.run("verify b");
    assert!(run.status == 3 && run.says("made by method 1"), "{}{}", run.out, run.err);
}

#[test]
fn a_reviews_bundle_of_method_2_still_opens() {
    let home = Home::new();
    home.write("b", include_bytes!("method-2-review.bundle"));
    let run = home.run("verify b");
    assert!(run.status == 3 && run.says("made by method 2"), "{}{}", run.out, run.err);
}
