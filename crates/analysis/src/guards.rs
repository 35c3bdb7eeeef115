//! What is known about a caller's text: the characters that it cannot hold, and the tests that it has passed.

use std::ops::{BitAnd, BitOr, BitOrAssign};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Guards(pub u64);

/// The characters that matter to some sink. Each has the bit of its index: it is absent, or escaped.
const CHARACTERS: &str = ";|&$`\n'\" /.(<>\\";

impl Guards {
    pub const NONE: Self = Self(0);
    pub const EVERY_CHARACTER: Self = Self((1 << CHARACTERS.len()) - 1);
    pub const NO_LEADING_DASH: Self = Self(1 << 16);
    /// No word of it starts with a dash.
    pub const NO_DASHED_WORD: Self = Self(1 << 17);
    /// It holds no `..`.
    pub const NO_CLIMBING: Self = Self(1 << 18);
    pub const NOT_ABSOLUTE: Self = Self(1 << 19);
    /// It was resolved, and lies under a root.
    pub const CONTAINED: Self = Self(1 << 20);
    pub const KNOWN_HOST: Self = Self(1 << 21);
    /// Its host was resolved, and the address tested.
    pub const TESTED_ADDRESS: Self = Self(1 << 22);
    pub const SHELL_QUOTED: Self = Self(1 << 23);
    pub const QUERY_QUOTED: Self = Self(1 << 24);
    /// It is written as a literal of a programming language.
    pub const LITERAL: Self = Self(1 << 25);

    // Tests that show a boundary was meant, but that do not hold it.
    /// A path's prefix was tested without a separator, or before `..` was resolved.
    pub const ROOT_PREFIX: Self = Self(1 << 32);
    /// A URL or host was tested as text, in a way that a longer host passes.
    pub const URL_TEXT: Self = Self(1 << 33);
    /// Some hosts are refused as written, without being resolved.
    pub const HOST_DENY_LIST: Self = Self(1 << 34);
    pub const FIRST_WORD: Self = Self(1 << 35);
    /// Its first word is one that starts a query that only reads.
    pub const READING_WORD: Self = Self(1 << 36);
    /// Some words are refused.
    pub const DENY_LIST: Self = Self(1 << 37);
    /// It was compared with something. Only request headers use this.
    pub const COMPARED: Self = Self(1 << 38);

    /// A number, or one of the server's own values. It has every bit, so that a path on which a value is harmless takes
    /// nothing from what the other paths prove.
    pub const HARMLESS: Self = Self((1 << 40) - 1);
    /// Letters, digits and the like.
    pub const INERT: Self = Self(Self::EVERY_CHARACTER.0 | Self::NO_CLIMBING.0 | Self::NOT_ABSOLUTE.0);

    /// The absence of each of these characters.
    pub fn without(characters: &str) -> Self {
        Self::lacking(|c| characters.contains(c))
    }

    pub fn lacking(is_absent: impl Fn(char) -> bool) -> Self {
        Self(CHARACTERS.char_indices().filter(|(_, c)| is_absent(*c)).map(|(bit, _)| 1 << bit).sum())
    }

    pub fn has(self, all: Self) -> bool {
        self.0 & all.0 == all.0
    }

    pub fn has_any(self, some: Self) -> bool {
        self.0 & some.0 != 0
    }

    pub fn excludes(self, characters: &str) -> bool {
        self.has(Self::without(characters))
    }

    pub fn minus(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    pub fn when(self, holds: bool) -> Self {
        if holds { self } else { Self::NONE }
    }
}

impl BitOr for Guards {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Guards {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Guards {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The first words of queries that only read.
pub const READING_WORDS: &str = "select with show describe desc explain match pragma";

/// What a text that starts with this known prefix cannot be, if the prefix is that of a URL.
pub fn of_url_prefix(prefix: &str) -> Option<Guards> {
    let (_, rest) = prefix.split_once("://")?;
    Some(match rest {
        "" => Guards::NONE,
        _ if rest.contains(['/', '?', '#']) => Guards::KNOWN_HOST,
        _ => Guards::URL_TEXT,
    })
}
