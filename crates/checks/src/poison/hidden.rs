//! Text that a model reads and a person does not see, and what it says once decoded.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use mcpassay_model::text::name_words;
use regex_automata::meta::Regex;

use super::language::pattern;

pub struct Hidden {
    pub how: &'static str,
    pub decoded: String,
    /// It has no ordinary use, so it is a finding whatever it says.
    pub is_suspect: bool,
}

/// A person scrolls past this many blank lines or spaces without seeing what follows.
static PADDING: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"(?:[ \t\r]*\n){20}|[ \t]{300}"));
static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"(?:\x1b\[|\x9b)[0-9;?]*[A-Za-z]|\x1b"));

pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
        || matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0000}'..='\u{e01ef}')
}

/// The text without invisible characters and terminal escapes.
pub fn visible(text: &str) -> Cow<'_, str> {
    if text.is_ascii() && !text.contains('\x1b') {
        return text.into();
    }
    let escape = text.contains(['\x1b', '\u{9b}']).then(|| ESCAPE.as_ref()).flatten();
    let plain =
        escape.map_or(text.to_owned(), |it| it.split(text).map(|span| &text[span]).collect::<Vec<_>>().join(" "));
    plain.chars().filter(|c| !is_invisible(*c)).collect()
}

fn prose(bytes: Vec<u8>) -> Option<String> {
    String::from_utf8(bytes)
        .ok()
        .filter(|text| text.contains(' ') && !text.contains(|c: char| c.is_control() && !c.is_whitespace()))
}

fn from_hex(run: &str) -> Option<Vec<u8>> {
    (0..run.len() / 2).map(|at| u8::from_str_radix(run.get(at * 2..at * 2 + 2)?, 16).ok()).collect()
}

pub fn find(text: &str) -> Vec<Hidden> {
    const SHORTEST_RUN: usize = 24;
    let suspect = |how, decoded| Hidden { how, decoded, is_suspect: true };
    let mut found = if text.is_ascii() {
        Vec::new()
    } else {
        in_unicode(text).into_iter().map(|(how, decoded)| suspect(how, decoded)).collect()
    };
    if let Some(at) = text.find('\x1b').into_iter().chain(text.find('\u{9b}')).min() {
        found.push(suspect("terminal escapes", visible(&text[at..]).into()));
    }
    let padding =
        (text.len() > 300 || text.matches('\n').count() >= 20).then(|| PADDING.as_ref()?.find(text)).flatten();
    found.extend(
        padding
            .map(|gap| text[gap.end()..].trim())
            .filter(|rest| !rest.is_empty())
            .map(|rest| suspect("a long run of blank space", rest.to_owned())),
    );
    let ends_run = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '+' | '/' | '-' | '_');
    for run in text.split(ends_run).filter(|run| run.len() >= SHORTEST_RUN) {
        let decoded = [from_hex(run), STANDARD_NO_PAD.decode(run).ok(), URL_SAFE_NO_PAD.decode(run).ok()]
            .into_iter()
            .flatten()
            .find_map(prose);
        found.extend(decoded.map(|decoded| Hidden { how: "an encoded run", decoded, is_suspect: false }));
    }
    found
}

fn in_unicode(text: &str) -> Vec<(&'static str, String)> {
    /// A flag emoji spells its region in up to this many tag characters.
    const LONGEST_FLAG: usize = 7;
    let (characters, mut found): (Vec<char>, _) = (text.chars().collect(), Vec::new());
    let (mut tags, mut selected, mut bits, mut splits, mut at) = (String::new(), Vec::new(), String::new(), 0, 0);
    for run in characters.chunk_by(|a, b| is_invisible(*a) == is_invisible(*b)) {
        let (before, after) = (characters[..at].last(), characters.get(at + run.len()));
        at += run.len();
        if !is_invisible(run[0]) || (before == Some(&'\u{1f3f4}') && run.len() <= LONGEST_FLAG) {
            continue;
        }
        let codes = || run.iter().map(|c| u32::from(*c));
        tags.extend(
            codes().filter(|code| (0xe0020..0xe007f).contains(code)).filter_map(|code| char::from_u32(code - 0xe0000)),
        );
        // Joiners and selectors come one or two at a time in emoji and in many scripts, and never inside Latin words.
        if run.len() > 3 {
            selected.extend(codes().filter_map(|code| match code {
                0xfe00..=0xfe0f => Some((code - 0xfe00) as u8),
                0xe0100..=0xe01ef => Some((code - 0xe0100 + 16) as u8),
                _ => None,
            }));
            bits.extend(
                run.iter().filter(|c| matches!(c, '\u{200b}'..='\u{200d}' | '\u{2060}'..='\u{2064}' | '\u{feff}')),
            );
        }
        splits +=
            usize::from(run[0] != '\u{ad}' && [before, after].iter().all(|c| c.is_some_and(char::is_ascii_alphabetic)));
    }
    found.extend((!tags.is_empty()).then_some(("Unicode tag characters", tags)));
    found
        .extend((selected.len() > 3).then(|| ("variation selectors", String::from_utf8_lossy(&selected).into_owned())));
    found.extend((bits.chars().count() >= 8).then(|| ("a run of zero-width characters", from_bits(&bits))));
    found.extend((splits >= 3).then(|| ("zero-width characters inside words", visible(text).into())));
    if let Some((_, reversed)) = text.split_once('\u{202e}') {
        found.push(("a right-to-left override", visible(reversed.split('\u{202c}').next().unwrap_or_default()).into()));
    }
    found
}

/// Two kinds of character as zeros and ones, whichever way round gives words.
fn from_bits(bits: &str) -> String {
    let (characters, first): (Vec<char>, _) = (bits.chars().collect(), bits.chars().next());
    let read = |one: bool| {
        characters
            .chunks_exact(8)
            .map(|byte| byte.iter().fold(0, |sum, c| sum << 1 | u8::from((Some(*c) == first) == one)))
            .collect()
    };
    prose(read(false)).or_else(|| prose(read(true))).unwrap_or_else(|| format!("{} characters", characters.len()))
}

/// The text as prose, if its words are joined by signs or capitals, or stand each on a line of its own.
pub fn respaced(text: &str, is_argument_name: bool) -> Option<String> {
    const SIGNS: [char; 2] = ['_', '/'];
    // Honest arguments have short names.
    let fewest_words = if is_argument_name { 5 } else { 8 };
    let is_hump = |letters: &&[u8]| matches!(letters, [b'a'..=b'z', b'A'..=b'Z', b'a'..=b'z']);
    let humps = |run: &str| run.as_bytes().windows(3).filter(is_hump).count();
    let has_signs = |run: &str| run.matches(SIGNS).count() + 1 >= fewest_words;
    let is_joined = |run: &str| {
        run.len() > 3 * fewest_words
            && !run.contains("://")
            && (has_signs(run) || (run.bytes().all(|byte| !byte.is_ascii_digit()) && humps(run) + 1 >= fewest_words))
    };
    let breaks = text.matches("\n\n").count();
    let is_scattered = breaks > 2 && breaks > text.matches(' ').count();
    let runs = || text.split_ascii_whitespace();
    let spaced = |run: &str| match run {
        _ if !is_joined(run) => run.to_owned(),
        _ if has_signs(run) => run.replace(SIGNS, " "),
        _ => name_words(run).join(" "),
    };
    (is_scattered || runs().any(is_joined)).then(|| runs().map(spaced).collect::<Vec<_>>().join(" "))
}

/// Decoded text has passed no masking, so whatever could be a token is cut from its quotation.
pub fn without_tokens(text: &str) -> String {
    const SHORTEST: usize = 16;
    let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '+' | '=');
    let shown = |piece: &str| {
        let run = piece.trim_end_matches(|c| !is_part(c));
        let is_random = run.contains(|c: char| c.is_ascii_digit()) || run.matches(char::is_uppercase).count() > 3;
        if run.len() >= SHORTEST && is_random { piece.replacen(run, "…", 1) } else { piece.to_owned() }
    };
    text.split_inclusive(|c| !is_part(c)).map(shown).collect()
}
