//! Masking, for the moment when text leaves the program.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError, MatchKind};

use super::values::looks_random;
use crate::document::Span;

pub const MASK: &str = "****";

/// Masks every secret that an inventory holds, wherever else it turns up.
#[derive(Debug, Default)]
pub struct Masker {
    secrets: Option<AhoCorasick>,
}

impl Masker {
    /// A short or plain-word password is masked where it stands, but not here: that would blank out other words, and
    /// so give it away.
    pub fn new(secrets: &[String]) -> Result<Self, BuildError> {
        const SHORTEST: usize = 6;
        const LONGEST_WORD: usize = 15;
        /// Longer secrets are masked piece by piece, which keeps the automaton shallow.
        const PIECE: usize = 256;
        let is_word = |secret: &str| secret.len() <= LONGEST_WORD && secret.bytes().all(|b| b.is_ascii_lowercase());
        let distinct =
            secrets.iter().filter(|secret| !is_word(secret)).flat_map(|secret| secret.as_bytes().chunks(PIECE));
        let patterns: Vec<&[u8]> = distinct.filter(|piece| piece.len() >= SHORTEST).collect();
        if patterns.is_empty() {
            return Ok(Self::default());
        }
        let mut builder = AhoCorasick::builder();
        // Hosts are shown in lower case.
        builder
            .ascii_case_insensitive(true)
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA));
        Ok(Self { secrets: Some(builder.build(patterns)?) })
    }

    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let found = self.secrets.iter().flat_map(|secrets| secrets.find_iter(text));
        mask_spans(text, found.map(|at| text.floor_char_boundary(at.start())..text.ceil_char_boundary(at.end())))
    }
}

/// Replaces each span, given in order.
pub fn mask_spans(text: &str, spans: impl IntoIterator<Item = Span>) -> Cow<'_, str> {
    let (mut masked, mut shown_from) = (String::new(), 0);
    for span in spans {
        masked.push_str(text.get(shown_from..span.start).unwrap_or_default());
        masked.push_str(MASK);
        shown_from = shown_from.max(span.end);
    }
    if masked.is_empty() {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(masked + text.get(shown_from..).unwrap_or_default())
    }
}

/// Masks generated-looking words, which may be secrets that nothing names. Digests and commits stay.
pub fn mask_opaque(text: &str) -> Cow<'_, str> {
    let mut start = 0;
    let spans = text.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && !"-_+".contains(c)).filter_map(|chunk| {
        let word = chunk.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let span = start..start + word.len();
        start += chunk.len();
        let is_hash = ["sha256:", "@", "#"].iter().any(|mark| text[..span.start].ends_with(mark))
            && word.bytes().all(|b| b.is_ascii_hexdigit());
        (looks_random(word) && !is_hash).then_some(span)
    });
    mask_spans(text, spans)
}
