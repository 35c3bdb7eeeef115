//! Claims, their confidence, and the gate that each must pass to be published.

use jiff::Timestamp;
use mcpassay_model::text::listed;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::is_under;

/// The least confidence that is published.
pub const THRESHOLD: f64 = 0.8;
/// The confidence of a record whose two labels both rest on primary evidence of under [`FRESH_DAYS`].
pub const FULL: f64 = 1.0;
pub const FRESH_DAYS: i64 = 7;

const SEARCH_ENGINES: &str = "duckduckgo.com bing.com baidu.com yandex.com search.yahoo.com kagi.com perplexity.ai";
const DIRECTORIES: &str = "glama.ai smithery.ai mcp.so pulsemcp.com mcpservers.org mcpmarket.com lobehub.com \
    mcp.directory cursor.directory mcptry.com protocolprobe.com mcpserverfinder.com";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub field: Field,
    pub value: String,
    /// What the evidence shows, in words.
    pub basis: String,
    pub method: Method,
    pub weakness: Option<Weakness>,
    pub sources: Vec<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "lowercase")]
pub enum Field {
    /// Its value is a revision of the protocol.
    #[display("spec support")]
    Spec,
    Authority,
    #[display("domain verified")]
    DomainVerified,
    Access,
    Version,
}

/// The ladder of evidence, the strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[derive(strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Probe,
    VendorStatement,
    Artifact,
    RegistryRecord,
    /// A row of a further registry, whose checks of a namespace are not known.
    Directory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Weakness {
    IndirectSdk,
    OpenRange,
    NotTheVendors,
    Hedged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    pub url: String,
    pub accessed: Option<Timestamp>,
    /// Absent for an imported row.
    pub receipt: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    Published,
    Withheld(&'static str),
    Rejected(&'static str),
}

impl Method {
    pub const fn meaning(self) -> &'static str {
        match self {
            Self::Probe => "What the server's own address answered on that date. It says nothing of other deployments.",
            Self::VendorStatement => "A page that only the publisher can write names the exact revision.",
            Self::Artifact => {
                "The package resolves to an official SDK, whose archive names the revision. It shows what the code can speak."
            }
            Self::RegistryRecord => "The registry's row, and its proof of who controls the namespace.",
            Self::Directory => "Another list's word, which grounds nothing by itself.",
        }
    }

    pub const fn confidence(self) -> f64 {
        match self {
            Self::Probe | Self::VendorStatement => 0.9,
            Self::Artifact | Self::RegistryRecord => 0.85,
            Self::Directory => 0.0,
        }
    }

    pub const fn label(self) -> &'static str {
        match self {
            Self::Probe => "probe",
            Self::VendorStatement => "vendor statement",
            Self::Artifact => "published artifact",
            Self::RegistryRecord => "registry record",
            Self::Directory => "directory",
        }
    }
}

impl Weakness {
    /// The confidence that it leaves, and why.
    pub const fn effect(self) -> (f64, &'static str) {
        match self {
            Self::IndirectSdk => (0.7, "the SDK comes in through another package, which may not be what serves"),
            Self::OpenRange => (0.6, "its range also admits an earlier major release, and no lock file decides"),
            Self::NotTheVendors => (0.5, "the page is not one that only the publisher can write"),
            Self::Hedged => (0.4, "the quotation denies, plans or limits the support"),
        }
    }
}

impl Claim {
    /// It does not fall with age, so that a re-check that fails withdraws nothing.
    pub fn confidence(&self) -> f64 {
        self.weakness.map_or(self.method.confidence(), |weakness| weakness.effect().0)
    }

    /// When its first source, which is the one about the server itself, was read.
    pub fn verified_at(&self) -> Option<Timestamp> {
        self.sources.first()?.accessed
    }

    pub fn ruling(&self) -> Ruling {
        let urls: Option<Vec<Url>> = self.sources.iter().map(|source| http_address(&source.url)).collect();
        let Some(urls) = urls.filter(|urls| !urls.is_empty()) else {
            return Ruling::Rejected("a source is not an HTTP address");
        };
        // A server's own address is no page, whatever it looks like.
        let is_page = self.method == Method::VendorStatement;
        if self.sources.iter().any(|source| source.accessed.is_none()) {
            Ruling::Rejected("a source has no access date")
        } else if is_page && urls.iter().any(is_search) {
            Ruling::Rejected("a source is a page of search results")
        } else if self.method == Method::Directory || (is_page && urls.iter().all(|url| is_at(url, DIRECTORIES))) {
            Ruling::Rejected("a directory alone grounds nothing")
        } else if self.confidence() < THRESHOLD {
            Ruling::Withheld(self.weakness.map_or("", |weakness| weakness.effect().1))
        } else {
            Ruling::Published
        }
    }
}

/// The address, if a browser may be sent there.
pub fn http_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn is_at(url: &Url, domains: &str) -> bool {
    domains.split_ascii_whitespace().any(|domain| is_under(url.host_str().unwrap_or_default(), domain))
}

fn is_search(url: &Url) -> bool {
    is_at(url, SEARCH_ENGINES)
        || url.path().trim_end_matches('/').ends_with("/search")
        || url.query_pairs().any(|(name, _)| listed("q s query search keywords", &name))
}
