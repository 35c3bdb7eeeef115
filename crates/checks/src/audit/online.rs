//! The checks that need public records or a connection to the server. They are always reported as not checked.

use mcpassay_model::ServerType::{self, Binary, Container, PackageManager, PublicHttp, Script};

use crate::check::{Check, Owasp};

const PUBLISHED: &[ServerType] = &[PackageManager, Container, Binary, Script, PublicHttp];

const fn online(
    id: &'static str,
    title: &'static str,
    applies_to: &'static [ServerType],
    explanation: &'static str,
) -> Check {
    Check {
        id,
        title,
        explanation,
        limits: "This release makes no network requests, so the check is always reported as not checked.",
        example: None,
        applies_to,
        cwe: Some(1357),
        owasp: Some(Owasp::SUPPLY_CHAIN),
        online: true,
        rules: &[],
        judge: |_, verdict| verdict.cannot_tell("needs the network, which this release does not use"),
    }
}

pub static REGISTRY_LISTING: Check = online(
    "universal.registry.verification",
    "Registry listing",
    PUBLISHED,
    "Whether the official MCP registry lists the server.",
);
pub static GITHUB_TRUST: Check =
    online("universal.github.trust", "Repository health", PUBLISHED, "Whether the server's repository is maintained.");
pub static VULNERABILITY: Check =
    online("package.vulnerability", "Vulnerabilities", &[PackageManager], "Known advisories and malware in a package.");
pub static TYPOSQUATTING: Check = online(
    "package.typosquatting",
    "Look-alike names",
    &[PackageManager],
    "Whether a name imitates a well-known package.",
);
pub static DISTRIBUTION: Check =
    online("package.distribution", "Adoption", &[PackageManager], "A package's downloads and age.");
pub static REPOSITORY: Check =
    online("package.repository", "Source repository", &[PackageManager], "Whether a package links to its source.");
pub static UNSCOPED_VARIANT: Check = online(
    "package.unscoped_variant",
    "Unscoped variant",
    &[PackageManager],
    "Malware under a package's name without its scope.",
);
pub static IMAGE_EXISTENCE: Check = online(
    "container.registry.existence",
    "Image in its registry",
    &[Container],
    "Whether the registry serves the image.",
);
pub static IMAGE_SIGNATURE: Check = online(
    "container.registry.signature",
    "Image signature",
    &[Container],
    "Whether the image has a cosign signature.",
);
pub static OAUTH: Check = Check {
    cwe: Some(306),
    owasp: Some(Owasp::AUTHENTICATION),
    ..online("http.oauth", "Authentication", &[PublicHttp], "How a public server authenticates its clients.")
};
