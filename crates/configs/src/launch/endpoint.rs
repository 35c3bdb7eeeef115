//! A configured URL, which may still hold variables.

use std::borrow::Cow;

use mcpassay_model::paths::leading_variable;
use mcpassay_model::text::{listed, name_words, without_credentials};
use mcpassay_model::{Address, Endpoint};
use url::{Host, Url};

use super::Word;
use crate::secrets::without_secrets;

/// Stands for a variable while a URL is parsed. It is all digits, so it is also a valid port.
const STAND_IN: &str = "64989";

/// The longest URL that is understood.
const MAX_URL: usize = 16 << 10;

pub fn endpoint(url: &Word, bridge: Option<&str>) -> Endpoint {
    let text = with_defaults(url.text.trim());
    let address = if text.len() > MAX_URL { Address::Invalid } else { address(&text) };
    let shown = match (&address, without_secrets(&text).split_once("://")) {
        (Address::Invalid, _) => String::new(),
        (_, Some((scheme, rest))) => format!("{scheme}://{}", without_credentials(rest)),
        (_, None) => without_credentials(&without_secrets(&text)).to_owned(),
    };
    let shown = crate::mask_opaque(&shown).into_owned();
    let has_no_secret = || shown == text || (without_secrets(&text) == text && crate::mask_opaque(&text) == text);
    let is_plain = || has_no_secret() && fill_variables(&text) == text;
    let whole =
        Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@'));
    Endpoint {
        url: whole.filter(|_| address != Address::Invalid && is_plain()).map(String::from),
        address,
        shown,
        bridge: bridge.map(str::to_owned),
        region: url.region,
    }
}

/// A URL in a client's config, where a template may have left it to be filled in.
pub fn configured(url: &Word, bridge: Option<&str>) -> Endpoint {
    let mut endpoint = endpoint(url, bridge);
    if endpoint.address == Address::Invalid && url.text.len() <= MAX_URL && is_unfilled(url.text.trim()) {
        endpoint.address = Address::Placeholder;
    }
    endpoint
}

/// Whether text that is no valid URL was meant to be replaced, in whole or in part, and is not just mistyped.
fn is_unfilled(text: &str) -> bool {
    const PROMPTS: &str = "your here todo tbd fixme changeme replace placeholder paste insert enter fill port xxx xxxx";
    let after_scheme = text.split_once("://").map_or(text, |(_, rest)| rest);
    let authority = after_scheme.split('/').next().unwrap_or_default();
    let is_marked = authority.contains(['<', '{', '…']) || authority.contains("...");
    // Brackets may also hold an IPv6 address, which has two colons or more.
    let is_bracketed = authority.contains('[') && authority.matches(':').count() < 2;
    let is_name = authority.contains(char::is_uppercase) && !authority.contains(char::is_lowercase);
    after_scheme.is_empty()
        || is_marked
        || is_bracketed
        || is_name
        || !authority.is_ascii()
        || name_words(authority).iter().any(|word| listed(PROMPTS, word))
}

fn address(text: &str) -> Address {
    let filled = fill_variables(text);
    if filled.starts_with(STAND_IN) && filled != text {
        return Address::Variable;
    }
    // A host that ends in a number would be taken for an IP address.
    let host = filled.split_once("://").map_or("", |(_, rest)| without_credentials(rest));
    let host = &host[..host.find([':', '/']).unwrap_or(host.len())];
    if host.ends_with(STAND_IN) && !text.contains(STAND_IN) {
        return Address::Variable;
    }
    let Ok(url) = Url::parse(&filled) else { return Address::Invalid };
    let host = match (url.scheme(), url.host()) {
        ("unix" | "pipe", _) => return Address::Socket,
        ("http" | "https" | "ws" | "wss", Some(Host::Ipv6(ip))) => ip.to_string(),
        ("http" | "https" | "ws" | "wss", Some(host)) => host.to_string().trim_end_matches('.').to_owned(),
        _ => return Address::Invalid,
    };
    let host = if text.contains(STAND_IN) { host } else { host.replace(STAND_IN, "*") };
    Address::Host { host, encrypted: matches!(url.scheme(), "https" | "wss") }
}

/// Replaces variables and `<placeholders>` with the stand-in.
fn fill_variables(mut text: &str) -> String {
    let mut filled = String::with_capacity(text.len());
    while let Some(at) = text.find(['$', '{', '<', '%']) {
        const LONGEST_VARIABLE: usize = 256;
        let (before, whole) = text.split_at(at);
        let from = &whole[..whole.floor_char_boundary(LONGEST_VARIABLE)];
        let bracketed = || Some(from.strip_prefix(['<', '{'])?.split_once(['>', '}'])?.1);
        let is_escape = from.starts_with('%') && from.bytes().skip(1).take(2).all(|b| b.is_ascii_hexdigit());
        let (middle, rest) =
            match leading_variable(from).map(|(_, rest)| rest).or_else(bracketed).filter(|_| !is_escape) {
                Some(rest) => (STAND_IN, rest),
                None => from.split_at(1),
            };
        filled.extend([before, middle]);
        text = &whole[from.len() - rest.len()..];
    }
    filled + text
}

/// Replaces each `${NAME:-default}` with its default, which is what runs unless someone sets the variable.
pub fn with_defaults(text: &str) -> Cow<'_, str> {
    if !text.contains(":-") {
        return Cow::Borrowed(text);
    }
    let parts = text.split_inclusive('}').flat_map(|part| {
        let variable = part.strip_suffix('}').and_then(|part| part.rsplit_once("${"));
        match variable.and_then(|(before, inner)| Some([before, inner.split_once(":-")?.1])) {
            Some(parts @ [_, default]) if !default.is_empty() => parts,
            _ => [part, ""],
        }
    });
    Cow::Owned(parts.collect())
}

/// The endpoint of a URL that stands in no config.
pub fn endpoint_at(url: &str) -> Endpoint {
    endpoint(&Word { text: url.to_owned(), region: mcpassay_model::Region::FILE_START }, None)
}
