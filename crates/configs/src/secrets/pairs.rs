//! Credentials that the structure inside a string gives away: `user:password@host`, `name=value`, `Name: value`.

use mcpassay_model::CredentialKind::{Placeholder, Reference, UrlPassword};
use mcpassay_model::text::listed;

use super::names::{Sensitivity, sensitivity};
use super::{Hit, values};

/// Passwords that development databases ship with.
const FACTORY_PASSWORDS: &str = "postgres root admin guest mysql redis mongo neo4j test dev demo local";

pub fn url_passwords(text: &str, hits: &mut Vec<Hit>) {
    if !text.contains('@') {
        return;
    }
    let mut starts = text.match_indices("://").map(|(at, _)| at + 3).peekable();
    while let Some(start) = starts.next() {
        let rest = &text[start..starts.peek().copied().unwrap_or(text.len())];
        let url = &rest[..rest.find(|c: char| c.is_whitespace() || c == '"').unwrap_or(rest.len())];
        if let Some((login, host)) =
            split_login(url, text[..start].ends_with("http://") || text[..start].ends_with("https://"))
        {
            hits.extend(password_in(login, host, start));
        }
    }
    // Go's database drivers write `user:password@tcp(host)`.
    if let Some(at) = text.find("@tcp(") {
        let start = text[..at].rfind([' ', '=']).map_or(0, |before| before + 1);
        hits.extend(password_in(&text[start..at], &text[at + 5..], start));
    }
}

/// Splits at the `@` before the host. People leave `/`, `#` and `@` in passwords unescaped, so this is more
/// forgiving than a URL parser.
fn split_login(url: &str, is_web: bool) -> Option<(&str, &str)> {
    let authority = &url[..url.find(['/', '?', '#']).unwrap_or(url.len())];
    // A web address may have an `@` in its path. A database's does not.
    let has_password = authority.split_once('@').is_some_and(|(login, _)| login.contains(':'));
    let reach = if has_password && !is_web { url.split('?').next().unwrap_or(url) } else { authority };
    let at = reach.rfind('@').or_else(|| {
        let (host, port) = authority.split_once(':')?;
        let is_port = port.bytes().all(|b| b.is_ascii_digit()) || port.contains(['$', '{', '<', '%']);
        url.find('@').filter(|_| !is_port && !host.contains(['[', '$', '{']))
    })?;
    Some((&url[..at], &url[at + 1..]))
}

fn password_in(login: &str, host: &str, offset: usize) -> Option<Hit> {
    // A colon inside `${env:USER}` does not end the user's name.
    let after_variable = if login.starts_with("${") || login.starts_with('{') { login.find('}')? } else { 0 };
    let colon = login[after_variable..].find(':').map(|at| after_variable + at);
    let (user, password) = colon.map_or((login, ""), |at| (&login[..at], &login[at + 1..]));
    if password.is_empty() || password == "x-oauth-basic" {
        // A token may stand in for the user. The key in a Sentry DSN is public by design.
        let is_token = values::looks_random(user) && !values::is_reference(user) && !host.contains("sentry");
        return is_token.then(|| Hit::new(UrlPassword, offset..offset + user.len()));
    }
    let start = offset + user.len() + 1;
    let is_local = ["localhost", "127.0.0.1", "[::1]", "host.docker.internal"]
        .iter()
        .any(|local| host.strip_prefix(local).is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '/', ')'])));
    let kind = match values::classify(password, start, Sensitivity::Password) {
        Some(hit) if hit.kind.is_secret() && hit.span.len() < password.len() => {
            return Some(Hit { kind: UrlPassword, ..hit });
        }
        _ if values::is_reference(password) => Reference,
        _ if values::is_placeholder(password) || (is_local && listed(FACTORY_PASSWORDS, password)) => Placeholder,
        _ => UrlPassword,
    };
    Some(Hit::new(kind, start..start + password.len()))
}

/// `user:password` after a flag that takes a login, as curl's does.
pub fn login(flag: &str, value: &str) -> Option<Hit> {
    let (user, password) =
        value.split_once(':').filter(|_| matches!(flag, "-u" | "--user" | "--auth" | "--basic-auth"))?;
    // A container's `--user` is `uid:gid` or `name:group`.
    let is_group = user == password
        || password.bytes().all(|b| b.is_ascii_digit())
        || password.bytes().all(|b| b.is_ascii_lowercase());
    values::classify(password, user.len() + 1, Sensitivity::Password)
        .filter(|hit| hit.kind.is_secret() && !is_group && !user.contains('$'))
}

/// Passwords that well-known commands take in a way of their own.
pub fn command_passwords(text: &str, hits: &mut Vec<Hit>) {
    if !text.contains(" -") {
        return;
    }
    let mut start = 0;
    let mut words = Vec::new();
    for chunk in text.split_inclusive(' ') {
        let word = chunk.trim_start_matches(['"', '\'']);
        words.push((start + chunk.len() - word.len(), word.trim_end_matches([' ', '"', '\''])));
        start += chunk.len();
    }
    let word = |at: usize| words.get(at).map_or("", |(_, word)| *word);
    for (at, &(start, value)) in words.iter().enumerate().skip(1) {
        let is_for_sudo =
            word(at - 1) == "echo" && word(at + 1) == "|" && word(at + 2) == "sudo" && word(at + 3).starts_with("-S");
        if is_for_sudo || (at > 1 && word(at - 2).ends_with("sshpass") && word(at - 1) == "-p") {
            hits.extend(values::classify(value, start, Sensitivity::Password));
        }
        hits.extend(
            login(word(at - 1), value).map(|hit| Hit { span: start + hit.span.start..start + hit.span.end, ..hit }),
        );
    }
}

/// Values that follow a sensitive name inside the string: in a query, a connection string, JSON or a command line.
pub fn named_values(text: &str, hits: &mut Vec<Hit>) {
    let mut from = 0;
    while let Some(at) =
        text.as_bytes()[from..].iter().position(|byte| matches!(byte, b'=' | b':' | b' ')).map(|at| from + at)
    {
        let name_limit = std::mem::replace(&mut from, at + 1);
        let Some(pair) = Pair::at(text, name_limit, at) else { continue };
        let value = &text[pair.value_start..pair.value_end];
        if let Some(hit) = values::classify(value, pair.value_start, pair.sensitivity) {
            hits.push(Hit { holder: pair.name.map(str::to_owned), ..hit });
        }
        from = from.max(pair.value_end);
    }
}

struct Pair<'t> {
    name: Option<&'t str>,
    sensitivity: Sensitivity,
    value_start: usize,
    value_end: usize,
}

impl<'t> Pair<'t> {
    /// The pair around the separator at `at`, if its name, which starts no earlier than `name_limit`, is sensitive.
    fn at(text: &'t str, name_limit: usize, at: usize) -> Option<Self> {
        let written = &text[name_limit..at];
        // Most separators are the spaces of prose, after neither a `--flag` nor `Bearer`.
        if text[at..].starts_with(' ')
            && !text[at..].starts_with(" = ")
            && !written.bytes().any(|it| it == b'-' || it == b'B')
        {
            return None;
        }
        let before = written.trim_end_matches(['"', '\'', '\\']);
        let name = &before[before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-.".contains(c)).len()..];
        let name_start = name_limit + before.len() - name.len();
        let (separator, after) = text[at..].split_at(1);
        let spaced_equals = separator == " " && after.starts_with("= ");
        let is_scheme = separator == " " && name == "Bearer";
        if name.is_empty() || (separator == " " && !name.starts_with("--") && !is_scheme && !spaced_equals) {
            return None;
        }
        let mut sensitivity = sensitivity(name)?;
        let in_variable = text[..name_start].ends_with("${");
        let skipped = match separator {
            ":" if in_variable => after.strip_prefix(['-', '='])?,
            " " if spaced_equals => &after[1..],
            _ => after,
        };
        let rest = skipped.trim_start_matches([' ', '\\']);
        let is_url = rest.starts_with("//") || rest.starts_with("http://") || rest.starts_with("https://");
        if is_url || rest.starts_with('=') || rest.starts_with("{\"") || (separator == " " && rest.starts_with('-')) {
            return None;
        }
        // `name:value` without a quote or a space may as well be an image and its tag, and "Bearer" may start prose.
        let is_tight = separator == ":" && !in_variable && before.len() == written.len() && !after.starts_with(' ');
        if is_tight || is_scheme {
            sensitivity = Sensitivity::Possible;
        }
        let (value_start, value_end) = value_bounds(text, text.len() - rest.len(), name_start == 0, in_variable);
        Some(Self { name: Some(name).filter(|_| !is_scheme), sensitivity, value_start, value_end })
    }
}

/// Where the value that starts at `start` lies. `leads` says that its name began the string.
fn value_bounds(text: &str, start: usize, leads: bool, in_variable: bool) -> (usize, usize) {
    let rest = &text[start..];
    if let Some(quote) = rest.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        let inner = &rest[1..];
        // Where the opening quote is escaped itself, as in JSON inside JSON, an escaped one closes it.
        let closes = |at: &usize| text[..start].ends_with('\\') || !inner[..*at].ends_with('\\');
        let end = inner.match_indices(quote).map(|(at, _)| at).find(closes).unwrap_or(inner.len());
        return (start + 1, start + 1 + inner[..end].trim_end_matches('\\').len());
    }
    let has_scheme = |scheme: &&str| rest.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    let scheme = ["bearer ", "basic ", "token "].into_iter().find(has_scheme).map_or(0, str::len);
    let bracket = [("${{", "}}"), ("{{", "}}"), ("${", "}"), ("$(", ")"), ("<", ">"), ("{", "}")].into_iter().find_map(
        |(open, close)| {
            let inner = rest[scheme..].strip_prefix(open)?;
            Some(scheme + open.len() + inner.find(close).map_or(inner.len(), |at| at + close.len()))
        },
    );
    let from = bracket.unwrap_or(scheme);
    // One whole argument such as `--password=a&b` keeps its punctuation, unless more pairs follow.
    let is_whole = leads
        && (text.starts_with("--") || !rest[from..].contains(' '))
        && !rest[from..].trim_end_matches('=').contains('=');
    let ends = |c: char| c.is_whitespace() || "&;\"'".contains(c) || (in_variable && c == '}');
    (start, start + if is_whole { rest.len() } else { rest[from..].find(ends).map_or(rest.len(), |at| from + at) })
}
