//! The words by which a server is found, and the order of results.

use std::collections::HashMap;

use mcpassay_model::text::listed;

use super::record::Record;
use crate::poison::language::fold;

pub const TRANSPORTS: [&str; 3] = ["streamable-http", "sse", "stdio"];
/// The most results from one publisher before the others have had a turn.
pub const PER_TURN: u32 = 3;
/// A word of a query with at least this many letters also finds the words that start with it.
pub const SHORTEST_PREFIX: usize = 4;
pub const MOST_QUERY_WORDS: usize = 12;
/// The most distinct words of one server that are indexed.
pub const MOST_WORDS: usize = 1000;
const LONGEST_WORD: usize = 48;
const FILLERS: &str = "a an and for in of the to with mcp server";

/// A word without its plural ending.
pub fn stem(word: &str) -> String {
    word.strip_suffix('s').filter(|rest| rest.len() >= 3 && !rest.ends_with('s')).unwrap_or(word).to_owned()
}

/// Runs of letters and digits. In the scripts that have no spaces, each character is one.
fn runs(text: &str) -> impl Iterator<Item = &str> {
    let stands_alone = |c: char| matches!(c, '\u{3040}'..='\u{9fff}');
    let pieces = text.split(|c: char| !c.is_alphanumeric()).flat_map(move |run| run.split_inclusive(stands_alone));
    let parted =
        pieces.flat_map(move |piece| <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(stands_alone).len())));
    parted.filter(|run| (1..=LONGEST_WORD).contains(&run.len()))
}

fn folded(run: &str) -> String {
    if run.is_ascii() { run.to_ascii_lowercase() } else { fold(run) }
}

fn normal(run: &str) -> String {
    stem(&folded(run))
}

/// The distinct words of some texts, without plural endings. `getUserName` is found whole and by its parts.
pub fn words<'t>(texts: impl IntoIterator<Item = &'t str>) -> Vec<String> {
    distinct(texts, normal)
}

/// The same with their endings, which tell one brand from another.
pub fn whole_words<'t>(texts: impl IntoIterator<Item = &'t str>) -> Vec<String> {
    distinct(texts, folded)
}

fn distinct<'t>(texts: impl IntoIterator<Item = &'t str>, normal: fn(&str) -> String) -> Vec<String> {
    let (mut words, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for run in texts.into_iter().flat_map(runs) {
        let has_humps = run.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
        let parts = if has_humps { mcpassay_model::text::name_words(run) } else { Vec::new() };
        let all = std::iter::once(run).chain(parts.iter().map(String::as_str)).map(normal);
        words.extend(all.filter(|word| !word.is_empty() && seen.insert(word.clone())));
        if words.len() >= MOST_WORDS {
            break;
        }
    }
    words
}

/// The words of a server's name and title. `io.github` says nothing of what it does.
pub fn heading(record: &Record) -> [&str; 2] {
    let after_ending = || record.name.split_once('.').map_or(record.name.as_str(), |(_, rest)| rest);
    [record.name.strip_prefix("io.github.").unwrap_or_else(after_ending), record.title.as_deref().unwrap_or_default()]
}

/// The words that a result must all have. No character of a query is syntax.
pub fn query_words(query: &str) -> Vec<String> {
    let all: Vec<String> =
        runs(query.trim().trim_start_matches("io.github.")).map(normal).take(MOST_QUERY_WORDS).collect();
    // A whole name starts with the ending of its domain, which is not indexed.
    let is_name =
        query.split_once('/').is_some_and(|(space, _)| space.contains('.') && !space.trim().starts_with("io.github."));
    let all = &all[usize::from(is_name && all.len() > 1)..];
    let telling: Vec<String> = all.iter().filter(|word| !listed(FILLERS, word)).cloned().collect();
    if telling.is_empty() { all.to_vec() } else { telling }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Brand,
    Heading,
    Rest,
}

#[derive(Clone, Copy, Debug)]
pub struct Match {
    pub tier: Tier,
    /// The score in tenths.
    pub score: u16,
    pub id: u32,
    pub publisher: u64,
}

/// A result's place: the lower comes first. A page starts after a place, so a new or lost result shifts no other.
pub type Place = (u32, u8, u16, u32);

/// The first `limit` places after `after`. The last part of each is the id.
pub fn page(mut matches: Vec<Match>, after: Option<Place>, limit: usize) -> Vec<Place> {
    let merit = |it: &Match| (it.tier as u8, u16::MAX - it.score, it.id);
    matches.sort_unstable_by_key(merit);
    let (mut taken, mut places) = (HashMap::<u64, u32>::new(), Vec::new());
    let mut in_first_turn = 0;
    for found in &matches {
        let (earlier, (tier, score, id)) = (taken.entry(found.publisher).or_default(), merit(found));
        let place = (*earlier / PER_TURN, tier, score, id);
        *earlier += 1;
        if after.is_none_or(|after| place > after) {
            places.push(place);
            in_first_turn += usize::from(place.0 == 0);
        }
        if in_first_turn == limit {
            break;
        }
    }
    places.sort_unstable();
    places.truncate(limit);
    places
}
