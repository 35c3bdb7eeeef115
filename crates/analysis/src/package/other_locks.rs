//! The lock files of languages that are not analysed.

use mcpassay_model::Ecosystem;
use serde_json::Value;

use super::locks::{Format, Locked, number};

/// Each with the languages that it serves.
pub const FORMATS: &[(&[&str], Format)] = &[
    (&["Rust"], ("Cargo.lock", Ecosystem::Cargo, cargo)),
    (&["Ruby"], ("Gemfile.lock", Ecosystem::Gem, bundler)),
    (&["PHP"], ("composer.lock", Ecosystem::Composer, composer)),
    (&["C#", "F#"], ("packages.lock.json", Ecosystem::NuGet, nuget)),
    (&["Java", "Kotlin", "Scala"], ("gradle.lockfile", Ecosystem::Maven, gradle)),
    (&["Java", "Kotlin", "Scala"], (POM, Ecosystem::Maven, maven)),
];

/// It lists only what the project itself declares.
pub const POM: &str = "pom.xml";

/// A package without a source is of the workspace. One from another registry may be private, and gets no version.
fn cargo(text: &str) -> Option<Locked> {
    let lock: Value = toml::from_str(text).ok()?;
    let locked = lock["package"].as_array()?.iter().filter_map(|it| {
        let is_public = it["source"].as_str()?.starts_with("registry+https://github.com/rust-lang/");
        Some((it["name"].as_str()?.to_owned(), it["version"].as_str().and_then(number).filter(|_| is_public)))
    });
    Some(locked.collect())
}

/// Only a lone server at the top of a domain under `.org` is taken for the public one.
fn bundler(text: &str) -> Option<Locked> {
    let sections =
        text.split("GEM").skip(1).flat_map(|it| it.lines().skip(1).map_while(|line| line.strip_prefix("  remote: ")));
    let is_public = matches!(Vec::from_iter(sections)[..], [only]
        if only.strip_prefix("https://").and_then(|it| it.strip_suffix(".org/")).is_some_and(|it| it.bytes().all(|c| c.is_ascii_lowercase())));
    let (mut section, mut found) = ("", Vec::new());
    for line in text.lines() {
        if !line.starts_with(' ') {
            section = line;
        } else if let Some((name, version)) = line.strip_prefix("    ").and_then(|it| it.split_once(" ("))
            && !name.starts_with(' ')
            && matches!(section, "GEM" | "GIT")
        {
            // A platform follows the version after a dash.
            let version = version.split([')', '-']).next().and_then(number);
            found.push((name.to_owned(), version.filter(|_| section == "GEM" && is_public)));
        }
    }
    text.contains("DEPENDENCIES").then_some(found)
}

/// A package that comes from no registry has no address for the notice of its download.
fn composer(text: &str) -> Option<Locked> {
    let lock: Value = serde_json::from_str(text).ok()?;
    let locked = lock["packages"].as_array()?.iter().filter_map(|it| {
        let version = it["version"].as_str().and_then(|it| number(it.trim_start_matches('v')));
        Some((it["name"].as_str()?.to_owned(), version.filter(|_| it["notification-url"].is_string())))
    });
    Some(locked.collect())
}

fn nuget(text: &str) -> Option<Locked> {
    let lock: Value = serde_json::from_str(text).ok()?;
    let packages = lock["dependencies"].as_object()?.values().filter_map(Value::as_object).flatten();
    let published = packages.filter(|(_, it)| it["type"] != "Project");
    Some(published.map(|(name, it)| (name.clone(), it["resolved"].as_str().and_then(number))).collect())
}

/// Lines of `group:name:version=configurations`.
fn gradle(text: &str) -> Option<Locked> {
    let locked = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let (release, configurations) = line.split_once('=')?;
        let (name, version) = release.rsplit_once(':')?;
        configurations.split(',').any(|it| !it.starts_with("test")).then(|| (name.to_owned(), number(version)))
    });
    Some(locked.collect())
}

fn element<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0.trim())
}

fn without(text: &str, start: &str, end: &str) -> String {
    let mut parts = text.split(start);
    let first = parts.next();
    first.into_iter().chain(parts.filter_map(|part| Some(part.split_once(end)?.1))).collect()
}

/// The dependencies whose versions are written out, or are properties of this file.
fn maven(text: &str) -> Option<Locked> {
    const MOST_DEPENDENCIES: usize = 1000;
    let mut text = without(text, "<!--", "-->");
    for name in ["dependencyManagement", "build", "exclusions"] {
        text = without(&text, &format!("<{name}>"), &format!("</{name}>"));
    }
    let properties = element(&text, "properties").unwrap_or_default();
    let declared = text.split("<dependency>").skip(1).take(MOST_DEPENDENCIES);
    let locked = declared.filter(|it| element(it, "scope") != Some("test")).filter_map(|it| {
        let written = element(it, "version")?;
        let property = written.strip_prefix("${").and_then(|it| it.strip_suffix('}'));
        let version = number(property.map_or(Some(written), |name| element(properties, name))?)?;
        Some((format!("{}:{}", element(it, "groupId")?, element(it, "artifactId")?), Some(version)))
    });
    text.contains("<project").then(|| locked.collect())
}

#[test]
fn each_format_gives_what_is_published_and_needed_at_run_time() {
    let pom = "<project><properties><v>1.2</v></properties><dependencies><!-- <dependency><version>9</version> -->\
        <dependency><groupId>g</groupId><artifactId>a</artifactId><version>${v}</version></dependency>\
        <dependency><groupId>g</groupId><artifactId>t</artifactId><version>1</version><scope>test</scope></dependency>";
    let cargo = "[[package]]\nname = 'own'\nversion = '1.0.0'\n[[package]]\nname = 'b'\nversion = '1.0.0'\nsource = 'git+x'\n\
        [[package]]\nname = 'a'\nversion = '1.2.0'\nsource = 'registry+https://github.com/rust-lang/index'";
    let cases = [
        (cargo, "b@? a@1.2.0"),
        (
            "GIT\n  specs:\n    b (1.0)\n\nGEM\n  remote: https://example.org/\n  specs:\n    a (1.2-java)\n      c (>= 1)\n\nDEPENDENCIES\n  a\n",
            "b@? a@1.2",
        ),
        (
            r#"{"packages": [{"name": "g/a", "version": "v1.2", "notification-url": "x"}, {"name": "g/own", "version": "1"}], "packages-dev": [{"name": "g/t"}]}"#,
            "g/a@1.2 g/own@?",
        ),
        (r#"{"dependencies": {"net9.0": {"A": {"resolved": "1.2"}, "Own": {"type": "Project"}}}}"#, "A@1.2"),
        ("# a:b=c\ng:a:1.2=runtimeClasspath\ng:t:1=testRuntimeClasspath\nempty=\n", "g:a@1.2"),
        (pom, "g:a@1.2"),
    ];
    let private = bundler(&cases[1].0.replace("//example", "//gems.example")).unwrap();
    assert!(private.iter().all(|(_, version)| version.is_none()));
    for ((_, (file, _, read)), (text, expected)) in FORMATS.iter().zip(cases) {
        let shown = |(name, version): (String, Option<String>)| format!("{name}@{}", version.unwrap_or("?".into()));
        assert_eq!(Vec::from_iter(read(text).unwrap().into_iter().map(shown)).join(" "), expected, "{file}");
    }
}
