//! Small helpers for text.

use serde_json::Value;

/// Whether `word` is in a list of words separated by spaces, the form that tables of names take here.
pub fn listed(list: &str, word: &str) -> bool {
    // Most words are not in the list at all, which the vectorised search sees soonest in a long one.
    (list.len() < 64 || list.contains(word)) && list.split_ascii_whitespace().any(|item| item == word)
}

/// The part of a URL after `://`, without the user, the password, the query and the fragment.
pub fn without_credentials(after_scheme: &str) -> &str {
    let authority_end = after_scheme.find(['/', '\\', '?', '#']).unwrap_or(after_scheme.len());
    let start = after_scheme[..authority_end].rfind('@').map_or(0, |at| at + 1);
    let rest = &after_scheme[start..];
    &rest[..rest.find(['?', '#']).unwrap_or(rest.len())]
}

/// "1 server", "2 servers".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The date in UTC, or "unknown".
pub fn day(time: Option<jiff::Timestamp>) -> String {
    time.map_or("unknown".into(), |time| time.strftime("%Y-%m-%d").to_string())
}

/// "a", "a and b", "a, b and c".
pub fn and_list<S: AsRef<str>>(items: &[S]) -> String {
    match items {
        [] => String::new(),
        [only] => only.as_ref().to_owned(),
        [rest @ .., last] => {
            format!("{} and {}", rest.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", "), last.as_ref())
        }
    }
}

/// The words of a name in any case style.
pub fn name_words(name: &str) -> Vec<String> {
    let spaced: String = name
        .chars()
        .zip(" ".chars().chain(name.chars()))
        .flat_map(|(c, before)| (c.is_uppercase() && before.is_lowercase()).then_some(' ').into_iter().chain([c]))
        .collect();
    spaced
        .to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

/// Changes every string value in a JSON document.
pub fn change_strings(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| change_strings(item, change)),
        Value::Object(members) => members.values_mut().for_each(|member| change_strings(member, change)),
        _ => {}
    }
}
