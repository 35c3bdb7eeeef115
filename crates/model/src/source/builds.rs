//! Compiled programs and images, and the source that they are said to be built from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What Go's linker writes into a program. Anyone can forge it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GoBuild {
    pub module: String,
    /// The module's, unless it was built from a checkout without one.
    pub version: Option<String>,
    pub commit: Option<String>,
    /// The checkout had changes that the commit lacks.
    pub is_modified: bool,
    /// Its own path or that of a dependency speaks of MCP.
    pub mentions_mcp: bool,
}

/// Where the compiled program is, for code that has no server of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Compiled {
    Inside {
        file: String,
        go: Option<GoBuild>,
    },
    /// In one of these dependencies, each as `name@range`.
    PerPlatform(Vec<String>),
    Downloaded,
}

impl Compiled {
    pub fn phrase(&self) -> String {
        match self {
            Self::Inside { file, .. } => format!("it starts a compiled program ({file})"),
            Self::PerPlatform(_) => "it starts a compiled program from a dependency".into(),
            Self::Downloaded => "it starts a program that it downloads".into(),
        }
    }

    /// Its gap where no source is looked for.
    pub fn sentence(&self) -> String {
        format!("{}, which is not analysed", self.phrase())
    }
}

/// Whether an npm package's name says that it is for one system, as `notes-linux-x64` does.
pub fn is_for_one_platform(name: &str) -> bool {
    let has = |words| name.split(['-', '_', '/', '.', '@']).any(|part| crate::text::listed(words, part));
    has("linux darwin macos win32 windows") && has("x64 amd64 x86 arm64 aarch64 arm ia32 universal")
}

/// What ties a program or an image to its source, from firm to none. Only the first is proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tie {
    /// Verified provenance of all that holds the program names the commit.
    Provenance,
    /// Verified provenance names the commit, but does not cover the program.
    PartialProvenance,
    BuildInformation,
    /// The build information also says that the checkout had changes.
    ModifiedBuild,
    ImageLabel,
    /// The manifest names the repository, which has a tag of the version.
    VersionTag,
    None,
}

impl Tie {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Provenance => "verified provenance names the commit",
            Self::PartialProvenance => "verified provenance names the commit, but does not cover the program",
            Self::BuildInformation => "the program's Go build information names it, which anyone can forge",
            Self::ModifiedBuild => "the program's Go build information names it, and says that files were changed",
            Self::ImageLabel => "the image's labels name it, which anyone can write",
            Self::VersionTag => "the manifest names the repository, and the version names the tag",
            Self::None => "nothing names its source",
        }
    }
}

/// The search for the source of a program or an image.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Built {
    /// The release, image or file. The paths of a release's own files start with it.
    pub artifact: String,
    pub tie: Tie,
    /// As `github.com/owner/name`.
    pub repository: Option<String>,
    /// The commit or the tags that were looked for.
    pub revisions: Vec<String>,
    /// The commit that was read. Absent if none was.
    pub commit: Option<String>,
    /// The one folder of the repository that was read.
    pub folder: Option<String>,
    /// Why no source was read.
    pub cause: Option<NoSource>,
    /// The cause in full, with what to do.
    pub gap: Option<String>,
    pub receipts: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoSource {
    /// Nothing names a repository with a commit or a version.
    Unnamed,
    NotOnGithub,
    /// The package is private, so no public service is asked about it.
    Private,
    Offline,
    /// No public repository has that commit or tag.
    Missing,
    /// A service failed, or its rate limit is spent.
    Unavailable,
    /// It is too large, or damaged.
    Unreadable,
    /// The repository holds several servers, or another than this one.
    Ambiguous,
}

impl Built {
    pub fn is_proven(&self) -> bool {
        self.tie == Tie::Provenance && self.commit.is_some()
    }

    /// The repository that was read, as `review` takes it.
    pub fn target(&self) -> Option<String> {
        let (_, path) = self.repository.as_ref()?.split_once('/')?;
        Some(format!("github:{path}@{}", self.commit.as_ref()?))
    }

    /// Which source was read and how it is tied, or why none was.
    pub fn sentence(&self) -> String {
        let Some(target) = self.target() else { return self.gap.clone().unwrap_or_default() };
        let folder = self.folder.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        format!("its source was read from {target}{folder}, and the tie is {}", self.firmness())
    }

    pub fn firmness(&self) -> String {
        format!("{}: {}", if self.tie == Tie::Provenance { "proven" } else { "unproven" }, self.tie.phrase())
    }
}
