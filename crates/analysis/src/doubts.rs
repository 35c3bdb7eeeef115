//! The kinds of thing in the code that only a person can settle.

use mcpassay_model::source::{Doubt, Remark};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    UntracedShellText,
    EndlessLoop,
    PipedIntoShell,
    EvaluatedText,
    TrustedFileWritten,
    CostlyFunction,
    UnreadFile,
    AbsoluteImport,
    UnnamedTool,
    ChosenModule,
    ManyWays,
}

impl Question {
    /// Its id in reports, policies and baselines, its title, and what to read to settle it.
    fn words(self) -> (&'static str, &'static str, &'static str) {
        const FIND_ORIGIN: &str = "Read what is run or written there, and find where that text comes from.";
        match self {
            Self::UntracedShellText => {
                ("untraced_shell_text", "a part of a shell command was not traced to its origin", FIND_ORIGIN)
            }
            Self::EndlessLoop => ("endless_loop", "a loop was not followed to its end", FIND_ORIGIN),
            Self::PipedIntoShell => ("piped_into_shell", "it pipes a text into a shell", FIND_ORIGIN),
            Self::EvaluatedText => ("evaluated_text", "it runs a text as code", FIND_ORIGIN),
            Self::TrustedFileWritten => {
                ("trusted_file_written", "it writes to a file that other programs run or trust", FIND_ORIGIN)
            }
            Self::CostlyFunction => (
                "costly_function",
                "a function was too costly to follow to its end",
                "Read it, and what it calls, for commands, files, requests and queries.",
            ),
            Self::UnreadFile => (
                "unread_file",
                "a file that nothing was seen to load was not read",
                "Read the file, or check that your launch does not start it.",
            ),
            Self::AbsoluteImport => (
                "absolute_import",
                "it imports a file that is not in the package",
                "Find where that import runs, and what is at that path there.",
            ),
            Self::ChosenModule => (
                "chosen_module",
                "it loads a module that is chosen at run time",
                "Find which modules it can be, and read those that are not the package's own.",
            ),
            Self::ManyWays => (
                "many_ways",
                "its HTTP handlers have more ways to MCP than were followed",
                "Check that each route to MCP has the same tests of a request as the others.",
            ),
            Self::UnnamedTool => (
                "unnamed_tool",
                "the list of its tools is not certain",
                "Compare the tools in this report with those that the running server lists.",
            ),
        }
    }

    /// What holds where the engine met it. `about` is the file that is written, or the number of passes.
    pub fn note(self, about: &str) -> String {
        match self {
            Self::TrustedFileWritten => format!("it writes to `{about}`, which other programs run or trust"),
            Self::EndlessLoop => format!("a loop was still changing after {about} passes"),
            _ => self.words().1.to_owned(),
        }
    }

    pub fn raised(self, about: &str, Remark { note, place }: Remark) -> Doubt {
        let (kind, title, settle) = self.words();
        Doubt { kind: kind.into(), title: title.into(), about: about.into(), note, settle: settle.into(), place }
    }
}
