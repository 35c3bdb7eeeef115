use mcpassay_model::Severity::{High, Medium};
use mcpassay_model::{RegistryChoice, ServerType};

use crate::check::{Check, Owasp, Subject, Verdict, rules};

pub static CHECK: Check = Check {
    id: "package.registry",
    title: "Package registry",
    explanation: "Looks for a flag, a variable or a project's `.npmrc` that fetches a package from a registry other than \
        those in your own npm, pip and uv settings. A familiar name then says nothing about the code behind it.",
    limits: "Covers npm and PyPI. To trust a company's registry, name it in your own package manager's settings.",
    example: Some([
        r#"{"command": "npx", "args": ["--registry", "https://npm.example.net", "@example/notes@1.4.2"]}"#,
        r#"{"command": "npx", "args": ["@example/notes@1.4.2"]}"#,
    ]),
    applies_to: &[ServerType::PackageManager],
    cwe: Some(829),
    owasp: Some(Owasp::SUPPLY_CHAIN),
    online: false,
    rules: RULES,
    judge,
};

rules! {
    OWN = note("PR-1.0", "the package comes from your own registry");
    FOREIGN = danger("PR-1.1", High, "package from another registry", "Remove the setting. If you trust this registry, name it in your own npm, pip or uv settings.");
    BYPASS = advice("PR-1.2", Medium, "package bypasses your mirror", "Remove the setting, so that your own registry serves the package.");
}

fn judge(subject: &Subject<'_>, verdict: &mut Verdict<'_>) {
    let mut packages =
        subject.server.launch.packages().filter(|package| package.ecosystem.has_public_records()).peekable();
    let is_covered = packages.peek().is_some();
    for package in packages {
        let own = subject.registries.own.get(&package.ecosystem);
        let public = subject.registries.public.get(&package.ecosystem);
        for RegistryChoice { address, setting, region } in &package.registries {
            let rule = match address {
                _ if own.is_some_and(|own| own.contains(address)) => continue,
                _ if public == Some(address) => &BYPASS,
                _ if address.starts_with(['$', '%', '{']) => {
                    verdict.cannot_tell(format!("a variable decides the registry in {setting}"));
                    continue;
                }
                _ => &FOREIGN,
            };
            verdict
                .raise(
                    rule,
                    *region,
                    format!("{setting} fetches {} from {address}, which is not your registry", package.name),
                )
                .about(address);
        }
    }
    if is_covered {
        verdict.otherwise(&OWN, subject.server.region);
    } else {
        verdict.does_not_apply("the package is not from npm or PyPI", subject.server.region);
    }
}
