//! How npm, pip and the other runners name what they fetch.

use mcpassay_model::paths::looks_like_path;
use mcpassay_model::text::without_credentials;
use mcpassay_model::{Ecosystem, Package, Region};

use super::{Word, has_script_ending, is_web_url};
use crate::secrets::without_secrets;

/// What a runner is asked for.
pub enum Spec {
    Package(Package),
    /// A file or folder on this machine.
    Local(Word),
}

const FORGES: [(&str, &str); 3] =
    [("github:", "github.com"), ("gitlab:", "gitlab.com"), ("bitbucket:", "bitbucket.org")];

/// Splits at the `@` that ends a name, which is not the one that starts a scope.
pub fn split_version(spec: &str) -> (&str, Option<&str>) {
    let at = spec.match_indices('@').map(|(at, _)| at).find(|&at| at > 0);
    at.map_or((spec, None), |at| (&spec[..at], Some(&spec[at + 1..])))
}

pub fn npm(word: &Word) -> Spec {
    let mut spec = word.text.trim().trim_start_matches("npm:");
    // `name@npm:other@1` and `name@github:o/r` fetch what follows the name.
    if let (name, Some(aliased)) = split_version(spec)
        && !name.contains(':')
        && name != "git"
        && (aliased.contains([':', '/']) && !aliased.starts_with('$'))
    {
        spec = aliased.trim_start_matches("npm:");
    }
    let is_shorthand = !spec.starts_with('@') && spec.contains('/') && !spec.contains(':');
    if let Some(package) = remote_source(spec, '#', word.region) {
        Spec::Package(package)
    } else if spec.starts_with("file:")
        || looks_like_path(spec)
        || (is_shorthand && has_script_ending(spec))
        || spec.ends_with(".tgz")
    {
        Spec::Local(word.part(spec.trim_start_matches("file:")))
    } else if is_shorthand && let Some(package) = remote_source(&format!("github:{spec}"), '#', word.region) {
        Spec::Package(package)
    } else {
        let (name, version) = split_version(spec);
        Spec::Package(Package::new(Ecosystem::Npm, name, version, word.region))
    }
}

pub fn python(word: &Word) -> Spec {
    let spec = word.text.trim();
    let name_end = spec.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).unwrap_or(spec.len());
    let (name, rest) = spec.split_at(name_end);
    let (extras, rest) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("", rest));
    // `name @ url` fetches the URL.
    let source = rest
        .trim_start()
        .strip_prefix('@')
        .map(str::trim)
        .filter(|url| url.contains("://") || looks_like_path(url))
        .unwrap_or(spec);
    if let Some(package) = remote_source(source, '@', word.region) {
        return Spec::Package(package);
    }
    let is_file = [".whl", ".tar.gz", ".zip", ".py"].iter().any(|ending| source.ends_with(ending));
    if source.starts_with("file:") || looks_like_path(source) || is_file || rest.starts_with(['/', '\\']) {
        return Spec::Local(word.part(source.trim_start_matches("file://")));
    }
    let constraint = rest.split(';').next().unwrap_or_default().trim();
    let version = constraint.strip_prefix('@').or_else(|| constraint.strip_prefix("==")).unwrap_or(constraint).trim();
    let (name, version) = if name.is_empty() { (spec, "") } else { (name, version) };
    let extras = extras.split(',').map(str::trim).filter(|extra| !extra.is_empty()).map(str::to_owned).collect();
    Spec::Package(Package { extras, ..Package::new(Ecosystem::PyPi, name, Some(version), word.region) })
}

/// A repository or an archive at a URL. `ref_mark` stands before a git ref: `#` for npm, `@` for pip.
pub fn remote_source(spec: &str, ref_mark: char, region: Region) -> Option<Package> {
    if !spec.contains(':') {
        return None;
    }
    let spec = &*without_secrets(spec);
    let (address, fragment) = spec.split_once('#').unwrap_or((spec, ""));
    let forge = FORGES.iter().find_map(|(prefix, host)| Some(format!("{host}/{}", address.strip_prefix(prefix)?)));
    let scp_style = || Some(address.trim_start_matches("git+").strip_prefix("git@")?.replacen(':', "/", 1));
    let (place, is_git) = match (forge.or_else(scp_style), address.split_once("://")) {
        (Some(place), _) => (place, true),
        (None, Some((scheme, rest))) if scheme.starts_with("git") || scheme == "ssh" || is_web_url(address) => {
            let place = without_credentials(rest);
            let is_repository = FORGES.iter().any(|(_, host)| place.starts_with(host))
                && place.trim_end_matches('/').split('/').count() == 3;
            (
                place.to_owned(),
                !is_web_url(address) || place.contains(".git@") || place.ends_with(".git") || is_repository,
            )
        }
        _ => return None,
    };
    let cleartext = ["http://", "git://"].iter().any(|scheme| address.trim_start_matches("git+").starts_with(scheme));
    if !is_git {
        return Some(Package {
            cleartext,
            ..Package::new(Ecosystem::Url, &place, fragment.strip_prefix("sha256="), region)
        });
    }
    let (name, reference) = if ref_mark == '@' { split_version(&place) } else { (place.as_str(), Some(fragment)) };
    Some(Package {
        cleartext,
        ..Package::new(Ecosystem::Git, name.trim_end_matches('/').trim_end_matches(".git"), reference, region)
    })
}

/// A flake reference: `github:owner/repo[/ref][?rev=…][#output]`.
pub fn nix(word: &Word) -> Spec {
    let flake = word.text.split('#').next().unwrap_or_default();
    if flake.is_empty() || looks_like_path(flake) || flake.starts_with("path:") {
        return Spec::Local(word.part(flake.trim_start_matches("path:")));
    }
    let (place, query) = flake.split_once('?').unwrap_or((flake, ""));
    let revision = query.split('&').find_map(|pair| pair.strip_prefix("rev=").or_else(|| pair.strip_prefix("ref=")));
    let (name, in_path) = match (place.split_once("://"), place.match_indices('/').nth(1)) {
        (Some((_, rest)), _) => (without_credentials(rest), None),
        (None, Some((at, _))) => (&place[..at], Some(&place[at + 1..])),
        (None, None) => (place, None),
    };
    Spec::Package(Package::new(Ecosystem::Nix, name, revision.or(in_path), word.region))
}
