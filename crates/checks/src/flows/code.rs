//! Texts that are run as code.

use mcpassay_model::Severity::High;
use mcpassay_model::guards::Guards;
use mcpassay_model::reach::Reach;
use mcpassay_model::splices::open_quote;

use super::Meaning::{self, Capability, Flaw, Guarded};
use super::purpose::{Words, argument_is_described, tool_says};
use super::unless_filtered;

const RUNNING: Words = &["run", "execute", "exec", "eval", "evaluate", "render", "repl", "interpreter"];
const LANGUAGES: Words =
    &["script", "javascript", "js", "python", "applescript", "jxa", "snippet", "function", "template", "command"];

pub fn code(reach: &Reach<'_>) -> Meaning {
    let (guards, quote) = (reach.guards, open_quote(reach.before, reach.after));
    let is_safe = match quote {
        Some('`') => guards.has(Guards::backslashed("`$")),
        Some(quote) => guards.has(Guards::backslashed(&quote.to_string())),
        None => guards.excludes("(;\n") || guards.has(Guards::LITERAL),
    };
    // A whole statement or expression, and not the rest of a name or a member.
    let stands_alone = quote.is_none() && !reach.before.ends_with(|c: char| c.is_alphanumeric() || "._[".contains(c));
    let mentions = |words| tool_says(reach, words) || argument_is_described(reach, words);
    let is_presented = mentions(RUNNING) && (mentions(LANGUAGES) || mentions(&["code", "browser", "page"]));
    if stands_alone && is_presented {
        Capability("is run as code")
    } else if reach.circumstances.is_confined && reach.before.is_empty() && argument_is_described(reach, &["template"])
    {
        Capability("is used as a template, which can call only what its data offers")
    } else if is_safe {
        Guarded("it is written as a literal, or cannot hold a call")
    } else if quote.is_some() && guards.has(Guards::HALF_ESCAPED) {
        Flaw(High, "is spliced into code with its quotes escaped, which a backslash before one undoes")
    } else if reach.before.is_empty() {
        Flaw(unless_filtered(reach, High), "is evaluated as code, though it is not presented as code")
    } else {
        Flaw(unless_filtered(reach, High), "is spliced into code that is then run")
    }
}
