//! Splits a line as a POSIX shell, `cmd` or PowerShell would, into simple commands.
//!
//! No library reads all three, and none accepts the clients' own variables (`${input:x}`, `${{ secrets.X }}`) in a
//! line. The lexer never fails and never recurses: an unclosed quote or bracket ends with the line.

use mcpassay_model::ShellKind::{self, Cmd, Posix, PowerShell};

/// Stands in a word for the output of a substituted command.
pub const SUBSTITUTED: &str = "$(…)";

#[derive(Debug, Default, PartialEq)]
pub struct Line {
    pub commands: Vec<Command>,
    pub operators: Vec<&'static str>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Command {
    pub words: Vec<String>,
    /// The files that its input and output are redirected to.
    pub redirections: Vec<String>,
    /// It reads the output of the command before it.
    pub piped: bool,
    /// Its output becomes part of another command.
    pub substituted: bool,
    /// That other command only sets variables.
    pub feeds_variable: bool,
}

/// A command that is being read. A substitution puts the outer one aside.
#[derive(Default)]
struct Partial {
    command: Command,
    word: Option<String>,
    quote: Option<char>,
    redirecting: bool,
    /// The character that ends the substitution in which this command stands.
    closer: Option<char>,
}

struct Lexer<'t> {
    shell: ShellKind,
    rest: &'t str,
    line: Line,
    current: Partial,
    outer: Vec<Partial>,
}

pub fn lex(text: &str, shell: ShellKind) -> Line {
    let mut lexer = Lexer { shell, rest: text, line: Line::default(), current: Partial::default(), outer: Vec::new() };
    while let Some(c) = lexer.next() {
        lexer.step(c);
    }
    while !lexer.outer.is_empty() {
        lexer.close();
    }
    lexer.end_command(false);
    lexer.line
}

impl Lexer<'_> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &mut String {
        self.current.word.get_or_insert_default()
    }

    fn operator(&mut self, operator: &'static str) {
        if !self.line.operators.contains(&operator) {
            self.line.operators.push(operator);
        }
    }

    fn step(&mut self, c: char) {
        let quote = self.current.quote;
        match (self.shell, c) {
            _ if quote == Some(c) => self.current.quote = None,
            _ if quote == Some('\'') || (quote.is_some() && self.shell == Cmd) => self.word().push(c),
            (Posix, '\\') if quote.is_some() && !self.rest.starts_with(['"', '\\', '$', '`', '\n']) => {
                self.word().push(c)
            }
            (Posix, '\\') | (Cmd, '^') | (PowerShell, '`') => {
                if let Some(escaped) = self.next().filter(|escaped| *escaped != '\n') {
                    self.word().push(escaped);
                }
            }
            (Posix, '`') if self.current.closer == Some('`') => self.close(),
            (Posix, '`') => self.open("`", '`'),
            (Posix | PowerShell, '$') if self.eat("(") => self.open("$(", ')'),
            (Posix | PowerShell, '$') if self.rest.starts_with('{') => self.braced_variable(),
            (Posix, '$') if quote.is_none() && self.rest.starts_with('\'') => {}
            _ if quote.is_some() => self.word().push(c),
            (_, '"') | (Posix | PowerShell, '\'') => {
                self.word();
                self.current.quote = Some(c);
            }
            _ => self.unquoted(c),
        }
    }

    fn unquoted(&mut self, c: char) {
        let starts_word = self.current.word.is_none();
        let starts_command = starts_word && self.current.command.words.is_empty();
        match (self.shell, c) {
            (_, '\n') => self.separate("a line break"),
            (_, '&') if self.eat("&") => self.separate("&&"),
            (_, '|') if self.eat("|") => self.separate("||"),
            (_, '|') => {
                self.eat("&");
                self.separate("|");
            }
            (Posix, '&') if self.rest.starts_with('>') => self.end_word(),
            // PowerShell's call operator.
            (PowerShell, '&') if starts_command => {}
            (_, '&') => self.separate("&"),
            (Posix | PowerShell, ';') => self.separate(";"),
            (Posix, '<' | '>') if self.eat("(") => self.open("<(", ')'),
            (_, '<' | '>') => self.redirect(),
            (Posix | PowerShell, '#') if starts_word => {
                self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..]
            }
            (_, ')') if self.current.closer == Some(')') => self.close(),
            (PowerShell, '(') => self.open("", ')'),
            (Posix, '(' | ')') | (PowerShell, '{' | '}') => self.end_command(false),
            (Cmd, '(' | '@') if starts_command => {}
            _ if c.is_whitespace() => self.end_word(),
            _ => self.word().push(c),
        }
    }

    /// Takes `${…}` whole, unless a command hides in it.
    fn braced_variable(&mut self) {
        self.operator("${");
        self.word().push('$');
        let end = self.rest.find(['}', '$', '`']).filter(|&end| self.rest[end..].starts_with('}'));
        if let Some((variable, rest)) = end.map(|end| self.rest.split_at(end + 1)) {
            self.word().push_str(variable);
            self.rest = rest;
        }
    }

    fn redirect(&mut self) {
        self.current.word.take_if(|word| word == "*" || (word.len() == 1 && word.as_bytes()[0].is_ascii_digit()));
        self.end_word();
        self.rest = self.rest.trim_start_matches(['<', '>']);
        self.eat("&");
        self.current.redirecting = true;
    }

    fn separate(&mut self, operator: &'static str) {
        let had_command = self.current.word.is_some() || !self.current.command.words.is_empty();
        self.end_command(operator == "|");
        let is_idle = matches!(operator, ";" | "a line break") && (!had_command || self.rest.trim_start().is_empty());
        if !is_idle {
            self.operator(operator);
        }
    }

    fn open(&mut self, operator: &'static str, closer: char) {
        if !operator.is_empty() {
            self.operator(operator);
        }
        self.outer.push(std::mem::replace(&mut self.current, Partial { closer: Some(closer), ..Partial::default() }));
    }

    fn close(&mut self) {
        self.end_command(false);
        self.current = self.outer.pop().unwrap_or_default();
        self.word().push_str(SUBSTITUTED);
    }

    fn end_word(&mut self) {
        let Some(word) = self.current.word.take() else { return };
        let command = &mut self.current.command;
        if std::mem::take(&mut self.current.redirecting) { &mut command.redirections } else { &mut command.words }
            .push(word);
    }

    fn end_command(&mut self, next_is_piped: bool) {
        self.end_word();
        self.current.redirecting = false;
        let command = std::mem::take(&mut self.current.command);
        let is_empty = command.words.is_empty() && command.redirections.is_empty();
        self.current.command.piped = next_is_piped || (is_empty && command.piped);
        if !is_empty {
            let feeds_variable =
                self.outer.last().is_some_and(|outer| match outer.command.words.first().or(outer.word.as_ref()) {
                    Some(first) if first == "export" => true,
                    _ => {
                        outer.word.as_ref().is_some_and(|word| word.contains('='))
                            && outer
                                .command
                                .words
                                .last()
                                .is_none_or(|word| word.contains('=') && !word.starts_with('-'))
                    }
                });
            self.line.commands.push(Command { substituted: !self.outer.is_empty(), feeds_variable, ..command });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The commands with `·` between words and ` / ` between commands, and the operators.
    fn read(text: &str, shell: ShellKind) -> (String, String) {
        let line = lex(text, shell);
        (
            line.commands.iter().map(|command| command.words.join("·")).collect::<Vec<_>>().join(" / "),
            line.operators.join(" "),
        )
    }

    #[test]
    fn each_shell_has_its_own_quotes_and_operators() {
        for (shell, text, commands, operators) in [
            (Posix, r#"a 'b;c' "d && e" f\;g 2>&1 >log"#, "a·b;c·d && e·f;g", ""),
            (Posix, "a; b && c | d # e; f", "a / b / c / d", "; && |"),
            (Posix, r#"cd "$(git x "y")/z" && `w`"#, "git·x·y / cd·$(…)/z / w / $(…)", "$( && `"),
            (Posix, "a ${{ secrets.X }} ${b:-$(c)};", "c / a·${{ secrets.X }}·${b:-$(…)}", "${ $("),
            (Posix, "bash <(curl x", "curl·x / bash·$(…)", "<("),
            (Cmd, r#"a "x&y" b;c ^& 'd & e'"#, "a·x&y·b;c·&·'d / e'", "&"),
            (Cmd, r"C:\x\a.exe ${b} $(c)", r"C:\x\a.exe·${b}·$(c)", ""),
            (PowerShell, r"& 'C:\a b\x.exe' `; y; iex (iwr z)", r"C:\a b\x.exe·;·y / iwr·z / iex·$(…)", ";"),
        ] {
            assert_eq!(read(text, shell), (commands.to_owned(), operators.to_owned()), "{text}");
        }
    }
}
