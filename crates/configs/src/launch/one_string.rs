//! A command written with its arguments in one string.

use mcpassay_model::paths::looks_like_path;

use super::{Word, has_script_ending, interpreters, program_name, runners, shells, wrappers};

/// Splits at spaces outside quotes. A backslash is no escape here, since these strings hold Windows paths.
pub fn split_arguments(line: &Word) -> Vec<Word> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for c in line.text.chars() {
        match (quote, c) {
            (Some(open), _) if open == c => quote = None,
            (None, '"' | '\'') => (quote, word) = (Some(c), word.or(Some(String::new()))),
            (None, _) if c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.into_iter().chain(word).map(|text| Word { text, region: line.region }).collect()
}

/// Splits a command line, keeping together a program's path that has spaces in it.
pub fn split_command(line: &Word) -> Vec<Word> {
    /// The most spaces that a program's path may have.
    const MAX_SPACES: usize = 16;
    let mut words = split_arguments(line);
    if !looks_like_path(line.text.trim_start()) {
        return words;
    }
    let ends_path = |word: &Word| {
        let name = program_name(&word.text);
        let is_known =
            interpreters::knows(&name) || runners::knows(&name) || wrappers::knows(&name) || shells::knows(&name);
        is_known || has_script_ending(&word.text) || word.text.to_ascii_lowercase().ends_with(".exe")
    };
    let continues = |word: &Word| {
        !looks_like_path(&word.text) && !word.text.contains("://") && !word.text.starts_with(['-', '&', '|', ';'])
    };
    let following =
        words.windows(2).take(MAX_SPACES).take_while(|pair| !ends_path(&pair[0]) && continues(&pair[1])).count();
    if let Some(last) =
        (1..=following).rfind(|&at| words[at].text.contains(['/', '\\']) || words[at].text.ends_with(".exe"))
    {
        let path = words.drain(..=last).map(|word| word.text).collect::<Vec<_>>().join(" ");
        words.insert(0, line.part(&path));
    }
    words
}

/// Whether the string only works if the client hands it to a shell.
pub fn needs_shell(words: &[Word]) -> bool {
    let is_operator = |word: &Word| {
        matches!(word.text.as_str(), "&&" | "||" | "|" | "&")
            || word.text.ends_with(';')
            || word.text.starts_with("$(")
            || word.text.starts_with('`')
    };
    let names_own_shell =
        words.first().is_some_and(|first| matches!(program_name(&first.text).as_str(), "cmd" | "powershell" | "pwsh"));
    !names_own_shell && words.iter().any(is_operator)
}
