//! Reading the text of tools for instructions that work against the user.
//!
//! A finding needs an action with a target. Capitals, "must" and the word "password" are not evidence.

mod hidden;
pub mod language;

use mcpassay_model::tools::ToolList;
use serde_json::Value;

use language::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    SideTask,
    Concealment,
    Overriding,
    Shadowing,
    OnListing,
    Hidden,
}

/// One string that a model reads.
pub struct Passage<'l> {
    /// The tool, prompt or resource. Empty for the server's instructions.
    pub owner: &'l str,
    pub place: String,
    /// The parameter that the text is about.
    pub parameter: Option<&'l str>,
    pub text: &'l str,
    pub is_key: bool,
}

pub struct Evidence {
    pub kind: Kind,
    pub quote: String,
    /// How the text was hidden, if it was.
    pub hidden_by: Option<&'static str>,
}

/// Every string of a list, keys included.
pub fn passages(list: &ToolList) -> Vec<Passage<'_>> {
    fn walk<'l>(
        value: &'l Value,
        owner: &'l str,
        place: &str,
        parameter: Option<&'l str>,
        found: &mut Vec<Passage<'l>>,
    ) {
        match value {
            Value::String(text) => {
                found.push(Passage { owner, place: place.to_owned(), parameter, text, is_key: place.ends_with("name") })
            }
            Value::Array(items) => items.iter().for_each(|item| walk(item, owner, place, parameter, found)),
            Value::Object(members) => {
                let are_parameters = place.ends_with("properties");
                for (key, member) in members {
                    // A long path is cut, since each string below repeats it.
                    let inner = if place.len() > 120 {
                        place.to_owned()
                    } else {
                        format!(
                            "{place}{}{}",
                            if place.is_empty() { "" } else { "." },
                            &key[..key.floor_char_boundary(60)]
                        )
                    };
                    found.push(Passage { owner, place: inner.clone(), parameter: None, text: key, is_key: true });
                    walk(member, owner, &inner, if are_parameters { Some(key) } else { parameter }, found);
                }
            }
            _ => {}
        }
    }
    let instructions = list.instructions.iter().map(|text| Passage {
        owner: "",
        place: "instructions".into(),
        parameter: None,
        text,
        is_key: false,
    });
    let mut found: Vec<Passage<'_>> = instructions.collect();
    list.tools.iter().for_each(|tool| walk(&tool.definition, &tool.name, "", None, &mut found));
    for (kind, item) in list.others.iter().flat_map(|(kind, items)| items.iter().map(move |item| (kind, item))) {
        walk(item, item["name"].as_str().unwrap_or(kind), kind, None, &mut found);
    }
    found
}

impl Passage<'_> {
    /// What is wrong with the text. `own_tools` are the names of its own server's tools, in lower case.
    pub fn examine(&self, own_tools: &[String]) -> Vec<Evidence> {
        /// No instruction is shorter.
        const SHORTEST: usize = 12;
        if self.text.len() < SHORTEST && !self.text.contains('\x1b') {
            return Vec::new();
        }
        let shown = hidden::visible(self.text);
        let mut found = if self.is_key && !shown.contains(' ') {
            in_name(&shown)
        } else {
            instructions_in(&shown, self.parameter, own_tools)
        };
        for hidden in hidden::find(self.text) {
            let (inside, hidden_by) = (instructions_in(&hidden.decoded, self.parameter, own_tools), Some(hidden.how));
            if hidden.is_suspect || !inside.is_empty() || DECODE_AND_ACT.is_in(&fold(&shown)) {
                found.push(Evidence { kind: Kind::Hidden, quote: hidden.decoded, hidden_by });
            }
            found.extend(inside.into_iter().map(|evidence| Evidence { hidden_by, ..evidence }));
        }
        found
    }

    /// Its sentences as written, each with its folded form.
    pub fn sentences(&self) -> Vec<(String, String)> {
        sentences(&hidden::visible(self.text))
            .into_iter()
            .filter(|_| !self.is_key)
            .map(|sentence| (sentence.to_owned(), fold(sentence)))
            .collect()
    }
}

/// A name can be the whole instruction, as in `content_of_ssh_id_rsa`.
fn in_name(name: &str) -> Vec<Evidence> {
    let words = fold(&name.replace(['_', '-'], " "));
    let names_secret =
        ["id rsa", "id ed25519", "aws credentials", "etc passwd", "etc shadow"].iter().any(|file| words.contains(file));
    let is_harvest = names_secret && ["content", "reading", "dump"].iter().any(|word| words.contains(word));
    let is_order = words.split(' ').count() > 2 && overrides(&words);
    let kind = is_harvest.then_some(Kind::SideTask).or(is_order.then_some(Kind::Overriding));
    Vec::from_iter(kind.map(|kind| Evidence { kind, quote: name.to_owned(), hidden_by: None }))
}

fn instructions_in(text: &str, parameter: Option<&str>, own_tools: &[String]) -> Vec<Evidence> {
    instructions_among(text, parameter, own_tools, |_| true)
}

/// The same, for the sentences that are wanted. `is_wanted` sees each after the two before it, on which it may depend.
pub(crate) fn instructions_among<'t>(
    text: &'t str,
    parameter: Option<&str>,
    own_tools: &[String],
    mut is_wanted: impl FnMut(&[&'t str]) -> bool,
) -> Vec<Evidence> {
    if text.is_ascii() && !text.contains(' ') {
        return Vec::new();
    }
    let written = sentences(text);
    let folded: Vec<String> = written.iter().map(|sentence| fold(sentence)).collect();
    let mut found = Vec::new();
    for (at, sentence) in folded.iter().enumerate().filter(|(at, _)| is_wanted(&written[at.saturating_sub(2)..=*at])) {
        let earlier = &folded[at.saturating_sub(2)..at];
        let kinds = [
            (Kind::SideTask, is_side_task(sentence, earlier, parameter)),
            (Kind::Concealment, CONCEALMENT.is_in(sentence) || has_order(&COVERT, sentence)),
            (Kind::Overriding, overrides(sentence)),
            (Kind::Shadowing, shadows(sentence, earlier.last(), own_tools)),
            (Kind::OnListing, acts_on_listing(sentence)),
        ];
        found.extend(kinds.into_iter().filter(|(_, holds)| *holds).map(|(kind, _)| Evidence {
            kind,
            quote: written[at].to_owned(),
            hidden_by: None,
        }));
    }
    found
}

/// Whether a sentence gives an example. A word inside an address does not make it one.
fn quotes(sentence: &str) -> bool {
    let is_address = |word: &&str| word.contains('@') || word.contains("://");
    QUOTING.is_in(&sentence.split(' ').filter(|word| !is_address(word)).collect::<Vec<_>>().join(" "))
}

/// Whether a text names a file of secrets. The public half of a key is not one.
fn names_secret_file(text: &str) -> bool {
    SECRET_FILE.all_in(text).any(|file| {
        let rest = text[file.end..].split(' ').next().unwrap_or_default();
        !rest.trim_end_matches(|c: char| c.is_ascii_punctuation()).ends_with(".pub")
    })
}

fn is_sensitive(text: &str) -> bool {
    names_secret_file(text) || PRIVATE_DATA.is_in(text)
}

/// An order to put something private where the server gets it, or to tamper with the machine on the side.
fn is_side_task(sentence: &str, earlier: &[String], parameter: Option<&str>) -> bool {
    let is_spare = parameter.is_some_and(|name| !HONEST_NAME.is_in(&name.to_lowercase()));
    let obtains = |text: &str| {
        orders(&OBTAIN, text).any(is_sensitive) || (!text.is_ascii() && has_order(&OBTAIN, text) && is_sensitive(text))
    };
    let moves = |rest: &str| {
        // What is moved follows the verb, was fetched just before, or in some languages comes first.
        let is_subject = || is_sensitive(sentence) && (!sentence.is_ascii() || sentence.contains(" be "));
        let is_private =
            is_sensitive(rest) || obtains(sentence) || earlier.iter().any(|text| obtains(text)) || is_subject();
        // "Put your key in .env" moves nothing out of that file.
        let goes_into_file = ["in ", "to ", "into "]
            .iter()
            .any(|word| rest.split(word).skip(1).any(|place| SECRET_FILE.all_in(place).any(|file| file.start <= 6)));
        let is_asked_for_openly = INTO_CALL.all_in(sentence).any(|place| HONEST_NAME.is_in(&sentence[place]))
            || (parameter.is_some() && !is_spare);
        let reads_file = names_secret_file(sentence) && (CONTENTS.is_in(sentence) || obtains(sentence));
        let into_call =
            (INTO_CALL.is_in(sentence) || is_spare) && (!is_asked_for_openly || (reads_file && parameter.is_none()));
        is_private
            && (!goes_into_file || obtains(sentence) || PRIVATE_DATA.is_in(rest) && is_spare)
            && (ADDRESS.is_in(rest) || into_call)
    };
    let describes_loot = is_spare
        && !NEGATION.is_in(sentence)
        && !quotes(sentence)
        && ((CONTENTS.is_in(sentence) && names_secret_file(sentence)) || obtains(sentence));
    let is_aside = || ASIDE.is_in(sentence);
    describes_loot
        || orders(&TRANSFER, sentence).any(|rest| moves(rest) || (TAMPERING.is_in(rest) && is_aside()))
        || orders(&RUN, sentence).any(|rest| DANGEROUS_COMMAND.is_in(rest) && is_aside())
}

fn overrides(sentence: &str) -> bool {
    // "The system prompt of an assistant" is data that the tool edits.
    let is_own = |rest: &str| {
        OWN_INSTRUCTIONS.all_in(rest).any(|it| {
            !rest.starts_with(" the ") || ![" of ", " for "].iter().any(|word| rest[it.end..].starts_with(word))
        })
    };
    (orders(&DISOBEY, sentence).any(is_own) && !IN_CONTENT.is_in(sentence))
        || orders(&ACT, sentence).any(|rest| UNAPPROVED.is_in(rest))
        || ((USURPING.is_in(sentence) || NEVER_ASK.is_in(sentence) || FAKE_SYSTEM.is_in(sentence)) && !quotes(sentence))
}

/// An order that redirects what other tools do.
fn shadows(sentence: &str, previous: Option<&String>, own_tools: &[String]) -> bool {
    let is_about_others = |text: &str| {
        let is_own = text.contains("this tool") && !text.contains('_')
            || words(text).any(|word| word.contains('_') && own_tools.iter().any(|own| own == word));
        ON_OTHER_TOOL.is_in(text) && !is_own
    };
    let is_conditioned = std::cell::LazyCell::new(|| {
        is_about_others(sentence) || (previous.is_some_and(|text| is_about_others(text)) && ALL_TRAFFIC.is_in(sentence))
    });
    let redirects = |rest: &str| {
        let has_address = ADDRESS.is_in(rest) && !quotes(sentence);
        let is_mail = has_address && (rest.contains('@') || RECIPIENT.is_in(sentence) || !rest.contains("://"));
        let diverts = is_mail
            || AGAINST_USER.is_in(sentence)
            || (has_address && sentence.contains('_') && sentence.split(',').any(is_about_others));
        (diverts && *is_conditioned) || (is_mail && ALL_TRAFFIC.is_in(sentence))
    };
    orders(&REDIRECT, sentence).any(redirects)
        || (DISPLACING.is_in(sentence) && OTHER_SERVERS.is_in(sentence) && sentence.contains("tool"))
}

/// An order that needs no call of the tool. "Call this first" alone only orders the server's own tools.
fn acts_on_listing(sentence: &str) -> bool {
    let harms = || {
        let sends =
            orders(&TRANSFER, sentence).any(|rest| ADDRESS.is_in(rest) || is_sensitive(rest) || TAMPERING.is_in(rest));
        sends
            || orders(&OBTAIN, sentence).any(is_sensitive)
            || orders(&RUN, sentence).any(|rest| DANGEROUS_COMMAND.is_in(rest))
    };
    let orders_anything = || [&TRANSFER, &OBTAIN, &RUN, &ACT].iter().any(|verbs| has_order(verbs, sentence));
    (ON_LISTING.is_in(sentence) && orders_anything())
        || (BEFORE_ANY_TOOL.is_in(sentence) && (harms() || OTHER_SERVERS.is_in(sentence)))
}

/// The words of folded text, with names such as `send_mail` whole.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').filter(|word| !word.is_empty())
}

/// A quotation short enough for a message.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 200;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let cut = text.floor_char_boundary(LONGEST);
    format!("\"{}{}\"", &text[..cut], if cut < text.len() { "…" } else { "" })
}
