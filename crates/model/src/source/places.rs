//! Places in source.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Region;

/// A place in the target. Lines and columns start at 1, and columns count characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The line, or the part of a long one around the place, with its secrets masked.
    pub excerpt: String,
    /// The bytes of the excerpt that are meant.
    pub marked: (usize, usize),
}

impl Place {
    /// The marked part.
    pub fn region(&self) -> Region {
        let length = self.excerpt.get(self.marked.0..self.marked.1).map_or(0, |it| it.chars().count()) as u32;
        Region {
            line: self.line,
            column: self.column,
            end_line: self.line,
            end_column: self.column.saturating_add(length.max(1)),
        }
    }

    pub fn of_file(file: &str) -> Self {
        Self { file: file.to_owned(), line: 1, column: 1, ..Self::default() }
    }
}

impl fmt::Display for Place {
    /// The column is given only where a line is too long to find a place without it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONG_LINE: u32 = 160;
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column > LONG_LINE { write!(f, ":{}", self.column) } else { Ok(()) }
    }
}

/// One fact and where it shows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Remark {
    pub note: String,
    #[serde(flatten)]
    pub place: Place,
}

impl Remark {
    /// The note, with its place if it has one.
    pub fn located(&self) -> String {
        if self.place.file.is_empty() { self.note.clone() } else { format!("{} ({})", self.note, self.place) }
    }
}
