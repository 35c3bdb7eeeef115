//! What the manifest of an MCPB bundle declares.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Declared, Place};
use crate::Launch;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mcpb {
    pub form: McpbForm,
    /// Its type is `binary`.
    pub is_compiled: bool,
    /// It ends in a signature block, which is not verified.
    pub is_signed: bool,
    /// Absent where the manifest has no list.
    pub tools: Option<Vec<Declared>>,
    /// It admits to having more tools than it lists.
    pub generates_tools: bool,
    pub prompts: Vec<Declared>,
    /// The replies that a client may give the model without starting the server.
    pub static_responses: Option<Value>,
    /// The usual one, and then that of each platform with one of its own.
    pub launches: Vec<Launch>,
    pub sensitive: Vec<SensitiveSetting>,
    /// The hash of each of its dependencies that was read, by its folder.
    pub shipped: BTreeMap<String, String>,
    /// Present for one that a registry entry lists.
    pub listed_hash: Option<ListedHash>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpbForm {
    Packed,
    /// A client has unpacked it, and its launch is an entry of a config.
    Installed,
    /// A folder that is given to a review, and may be a project that was never packed.
    Folder,
}

/// How a bundle compares with the `fileSha256` of its registry entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ListedHash {
    Matches,
    Differs,
    Absent,
}

/// A setting of `user_config` that is marked `sensitive`. Its value is never kept, so its place has no excerpt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SensitiveSetting {
    pub name: String,
    pub has_default: bool,
    pub is_in_arguments: bool,
    pub place: Place,
}

impl Mcpb {
    pub const MANIFEST: &str = "manifest.json";

    /// A place in the manifest.
    pub fn place(region: crate::Region) -> Place {
        Place { line: region.line, column: region.column, ..Place::of_file(Self::MANIFEST) }
    }
}
