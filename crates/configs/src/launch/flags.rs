//! One option parser for every program that we understand, driven by each program's grammar.

use mcpassay_model::Region;
use mcpassay_model::text::listed;

use super::Word;

/// Which flags take a value. Names are written without dashes, separated by spaces.
#[derive(Clone, Copy)]
pub enum Values {
    Only(&'static str),
    /// Every flag but these.
    AllBut(&'static str),
    /// Every flag but these, unless another flag follows it. This is how npm guesses.
    GuessedBut(&'static str),
}

#[derive(Clone, Copy)]
pub struct Grammar {
    values: Values,
    /// `-ab` means `-a -b`, and `-xVALUE` gives `-x` a value.
    clusters: bool,
    /// Flags after which all else belongs to the program being started.
    last: &'static str,
}

impl Grammar {
    /// The getopt style, in which short flags combine.
    pub const fn getopt(valued: &'static str) -> Self {
        Self { values: Values::Only(valued), clusters: true, last: "" }
    }

    /// The style in which `-name` is one flag.
    pub const fn words(valued: &'static str) -> Self {
        Self { values: Values::Only(valued), clusters: false, last: "" }
    }

    pub const fn with_values(self, values: Values) -> Self {
        Self { values, ..self }
    }

    pub const fn ending_at(self, last: &'static str) -> Self {
        Self { last, ..self }
    }

    fn takes_value(&self, name: &str, next: Option<&Word>) -> bool {
        match self.values {
            Values::Only(valued) => listed(valued, name),
            Values::AllBut(switches) => !listed(switches, name),
            Values::GuessedBut(switches) => {
                !listed(switches, name)
                    && !name.starts_with("no-")
                    && next.is_some_and(|next| !next.text.starts_with('-'))
            }
        }
    }

    /// Reads flags up to the first other word or `--`. Gives them and the words that remain.
    pub fn parse<'w>(&self, mut words: &'w [Word]) -> (Vec<Flag<'w>>, &'w [Word]) {
        let mut flags: Vec<Flag<'w>> = Vec::new();
        while let Some((word, rest)) =
            words.split_first().filter(|(word, _)| word.text.len() > 1 && word.text.starts_with('-'))
        {
            words = rest;
            if word.text == "--" {
                break;
            }
            let mut body = word.text.trim_start_matches('-');
            let is_cluster = self.clusters && !word.text.starts_with("--");
            while let Some(first) = body.chars().next() {
                let (name, attached) =
                    body.split_at(if is_cluster { first.len_utf8() } else { body.find('=').unwrap_or(body.len()) });
                let takes_value = self.takes_value(name, words.first());
                let mut flag = Flag { name, value: attached.strip_prefix('='), region: word.region };
                match words.split_first() {
                    _ if flag.value.is_some() || !takes_value => {}
                    _ if !attached.is_empty() => flag.value = Some(attached),
                    Some((next, rest)) => {
                        (flag.value, flag.region, words) = (Some(next.text.as_str()), next.region, rest)
                    }
                    None => {}
                }
                body = if flag.value.is_some() { "" } else { attached };
                flags.push(flag);
            }
            if flags.last().is_some_and(|flag| flag.is(self.last)) {
                break;
            }
        }
        (flags, words)
    }

    /// The same after a subcommand, adding to the flags that stood before it.
    pub fn parse_after<'w>(&self, mut flags: Vec<Flag<'w>>, words: &'w [Word]) -> (Vec<Flag<'w>>, &'w [Word]) {
        let (more, rest) = self.parse(words);
        flags.extend(more);
        (flags, rest)
    }

    /// Reads flags wherever they stand before `--`. Gives them and the other words.
    pub fn parse_all<'w>(&self, mut words: &'w [Word]) -> (Vec<Flag<'w>>, Vec<&'w Word>) {
        let (mut flags, mut others) = (Vec::new(), Vec::new());
        words = &words[..words.iter().position(|word| word.text == "--").unwrap_or(words.len())];
        while !words.is_empty() {
            let (more, rest) = self.parse(words);
            flags.extend(more);
            others.extend(rest.first());
            words = rest.get(1..).unwrap_or_default();
        }
        (flags, others)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Flag<'w> {
    pub name: &'w str,
    pub value: Option<&'w str>,
    /// Where the value stands, or the flag if it has none.
    pub region: Region,
}

impl Flag<'_> {
    pub fn is(&self, names: &str) -> bool {
        listed(names, self.name)
    }

    pub fn word(&self) -> Option<Word> {
        Some(Word { text: self.value?.to_owned(), region: self.region })
    }

    /// The flag with its dashes.
    pub fn written(&self) -> String {
        format!("{}{}", if self.name.len() <= 2 { "-" } else { "--" }, self.name)
    }
}

/// The values of all flags with one of these names.
pub fn values_of<'a>(flags: &'a [Flag<'_>], names: &'a str) -> impl DoubleEndedIterator<Item = Word> + 'a {
    flags.iter().filter(move |flag| flag.is(names)).filter_map(Flag::word)
}

/// The words after `names`, if the words start with those.
pub fn after<'w>(words: &'w [Word], names: &str) -> Option<&'w [Word]> {
    names.split_ascii_whitespace().try_fold(words, |words, name| {
        let (first, rest) = words.split_first()?;
        (first.text == name).then_some(rest)
    })
}
