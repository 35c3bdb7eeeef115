//! Replacing parts of a text, which is how a server removes or escapes what a sink would misread.

use mcpassay_model::guards::Guards;

use super::Machine;
use super::value::{Arguments, Atom, DECODED, HOLE, Taint, Value};
use crate::ir::At;
use crate::patterns::{Anchoring, of_absent_text};

/// How a replacement refers to what it replaces.
const REFERENCES: [&str; 4] = ["$&", "$1", "\\1", "\\g<0>"];

impl<'p> Machine<'_, 'p> {
    pub fn replaced(
        &mut self,
        text: Value<'p>,
        pattern: Value<'p>,
        with: Value<'p>,
        is_global: bool,
        at: At,
    ) -> Value<'p> {
        let matched = match pattern.0 {
            _ if text.chosen().next().is_none() => Guards::NONE,
            [Atom::Text(needle)] => of_absent_text(needle, false).when(is_global),
            [Atom::Pattern(it)] if it.is_global || is_global => {
                self.proof(pattern, Anchoring::Free).unwrap_or_default().replaced
            }
            _ => Guards::NONE,
        };
        let needle = match pattern.0 {
            [Atom::Pattern(it)] => {
                Some(it.source).filter(|it| it.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)))
            }
            _ => pattern.literal().filter(|it| !it.is_empty()),
        };
        let put_in = if self.is_function(with) { self.call(with, Value::NONE, Arguments::unknown(at)) } else { with };
        let required = required_sign(pattern);
        let replacement = put_in.texts().next();
        let result = self.each(text, |this, atom| match (atom, needle) {
            // What is replaced cannot lie in this text, and so lies in the text around it.
            (Atom::Taint(taint), _) if required.is_some_and(|sign| taint.guards.excludes(sign)) => this.one(atom),
            (Atom::Taint(taint), _) => {
                let guards = after_replacing(taint.guards, matched, replacement);
                // Under its old key it would get back what the path has proved of the old text.
                let key = if guards.has(taint.guards) { taint.key } else { this.part_of(taint, DECODED).key };
                this.taint(Taint { guards, key, ..*taint })
            }
            (Atom::Text(_), Some(needle)) => this.fill(this.one(atom), at, |_, rest, _| {
                rest.find(needle).map(|start| (start..start + needle.len(), put_in, true))
            }),
            (Atom::Null | Atom::Test(_), _) => Value::NONE,
            // The text stays mostly as it was, and a URL keeps its host.
            (Atom::Text(text), None) if put_in.literal() == Some("") || text.len() > 60 => this.one(atom),
            _ => Value::UNKNOWN,
        });
        let is_placed = needle.is_some() && text.atoms().all(|atom| matches!(atom, Atom::Text(_)));
        if is_placed || put_in.chosen().next().is_none() {
            return result;
        }
        let inside = self.concatenate(&[text, put_in, Value::UNKNOWN]);
        let inside = self.narrate(inside, "is put into a longer text", at);
        self.join(result, inside)
    }
}

/// A sign that each match of a text or a pattern starts with.
fn required_sign(pattern: Value<'_>) -> Option<&str> {
    let start = match pattern.0 {
        [Atom::Text(needle)] => needle,
        [Atom::Pattern(it)] if !it.source.contains('|') => it
            .source
            .strip_prefix('\\')
            .filter(|rest| !rest.get(1..).unwrap_or_default().starts_with(['?', '*', '{']))?,
        _ => return None,
    };
    start.get(..1).filter(|sign| "$%{<@#".contains(sign))
}

/// What holds of a text once each match is replaced. `matched` is what would hold if each were removed.
fn after_replacing(known: Guards, matched: Guards, replacement: Option<&str>) -> Guards {
    let Some(replacement) = replacement else { return known | matched };
    let characters = matched.absent_characters();
    // What is put in is no longer absent, and two dots meet once what stood between them is gone.
    let literal = REFERENCES.iter().fold(replacement.to_owned(), |text, reference| text.replace(reference, ""));
    let inserted = Guards::lacking(|c| c != '\\' && literal.contains(c) && known.excludes(&c.to_string()));
    let joins_dots = replacement.is_empty() && !characters.is_empty() && !known.excludes(".");
    let known =
        if known == Guards::HARMLESS { known } else { known.minus(inserted | Guards::NO_CLIMBING.when(joins_dots)) };
    let mut guards = known | matched.minus(Guards::without(&characters));
    let has_safe_backslashes = characters.contains('\\') || known.has(Guards::backslashed("\\"));
    for character in characters.chars().map(String::from) {
        let written =
            REFERENCES.iter().fold(replacement.replace(HOLE, &character), |text, it| text.replace(it, &character));
        let (escape, rest) = written.split_at(written.ceil_char_boundary(1));
        guards |= match escape {
            _ if !written.contains(&character) => Guards::without(&character),
            "\\" if rest.trim_start_matches('\\') == character.trim_start_matches('\\') && !rest.is_empty() => {
                if has_safe_backslashes {
                    Guards::backslashed(&character)
                } else {
                    Guards::HALF_ESCAPED
                }
            }
            // PowerShell's escape.
            "`" if rest == character => {
                Guards::backslashed(&character) | Guards::doubled(&character).when(character == "`")
            }
            _ if rest == character && escape == character => Guards::doubled(&character),
            "'" if ["\\''", "\\\\''", "\"'\"'"].contains(&rest) => Guards::REQUOTED,
            _ => Guards::NONE,
        };
    }
    guards
}

/// What holds of pieces once they are joined. Cutting at a character and joining with its escape replaces it.
pub fn after_joining(known: Guards, separator: &str) -> Guards {
    let returning: String =
        known.absent_characters().chars().filter(|c| "'\"`".contains(*c) && separator.contains(*c)).collect();
    // Pieces that were tested one by one are joined by the server's own text.
    if known.excludes(";&|$") {
        return known;
    }
    after_replacing(known.minus(Guards::without(&returning)), Guards::without(&returning), Some(separator))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replace(known: Guards, characters: &str, replacement: &str) -> Guards {
        after_replacing(known, Guards::without(characters), Some(replacement))
    }

    #[test]
    fn a_backslash_escapes_only_once_backslashes_are_escaped() {
        let quote = Guards::backslashed("\"");
        assert!(!replace(Guards::NONE, "\"", "\\\"").has(quote));
        assert!(replace(replace(Guards::NONE, "\\", "\\\\"), "\"", "\\\"").has(quote));
        assert!(!replace(replace(Guards::NONE, "\"", "\\\""), "\\", "\\\\").has(quote));
        assert!(replace(Guards::NONE, "\"\\", "\\$&").has(quote));
    }

    #[test]
    fn an_escaped_character_is_not_an_absent_one() {
        assert!(replace(Guards::NONE, "'", "").excludes("'"));
        let doubled = replace(Guards::NONE, "'", "''");
        assert!(doubled.has(Guards::doubled("'")) && !doubled.excludes("'") && !doubled.has(Guards::backslashed("'")));
        assert!(replace(Guards::NONE, "'", "'\\''").has(Guards::REQUOTED));
        assert!(!replace(Guards::NONE, "'\\", "\\$&").has(Guards::REQUOTED));
    }
}
