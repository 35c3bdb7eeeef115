//! The library behind the `mcpassay` command. A [`subject`] is assessed, and its [`report`] written in one of the
//! [`formats`].

// Each module uses only those that stand above it.
pub mod cli;

mod escape;

mod output;

pub mod document;

mod input;

pub mod gate;

mod mcpb;

mod sources;

mod launchers;

mod builds;

mod releases;

mod settings;

pub mod lookup;

mod ledger;

mod lock;

pub mod report;

mod saved;

mod baseline;

pub mod subject;

pub mod assess;

pub mod formats;

mod bundle;

mod commands;

pub use commands::run;

#[test]
fn modules_import_one_way() {
    let declared =
        include_str!("lib.rs").lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod "));
    let order: Vec<&str> = declared.map(|name| name.trim_end_matches(';')).collect();
    let rank = |name: &str| order.iter().position(|it| *it == name);
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in walkdir::WalkDir::new(&root).into_iter().flatten().filter(|it| it.file_type().is_file()) {
        let module = file.path().strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap();
        let Some(own) = rank(module.trim_end_matches(".rs")) else { continue };
        for path in std::fs::read_to_string(file.path()).unwrap().split("crate::").skip(1) {
            let used = path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            assert!(rank(used).is_some_and(|it| it <= own), "{} uses `{used}`", file.path().display());
        }
    }
}
