//! Reading the `manifest.json` of a bundle.

use mcpassay_configs::document::{self, LineIndex, Node, Syntax};
use mcpassay_configs::{mcpb, without_secrets};
use mcpassay_model::Ecosystem;
use mcpassay_model::paths::{normalize, within};
use mcpassay_model::source::{Declared, Manifest, Mcpb, McpbForm, SensitiveSetting};
use mcpassay_model::text::change_strings;

use crate::package::{UnpackError, joined};

pub const MAX_MANIFEST_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct McpbManifest {
    pub declared: Mcpb,
    pub identity: Manifest,
    /// From the bundle's root. Absent if it lies outside.
    pub entry_point: Option<String>,
    /// The folders of the bundle on `PYTHONPATH`.
    pub python_path: Vec<String>,
    /// Its type is `uv`, so the client installs its dependencies from a registry.
    pub installs_dependencies: bool,
}

/// A path of a launch, from the bundle's root.
pub fn inside(path: &str) -> Option<String> {
    joined("", within(&normalize(path, None), ".")?)
}

/// Gives nothing for a `manifest.json` of another kind, such as a web page's.
pub fn read(text: &str, form: McpbForm) -> Result<Option<McpbManifest>, UnpackError> {
    if !["mcp_config", "entry_point", "dxt_version"].iter().any(|key| text.contains(key)) {
        return Ok(None);
    }
    let bad = UnpackError::BadManifest;
    if text.len() > MAX_MANIFEST_BYTES {
        return Err(bad(format!("is larger than the limit of {} MiB", MAX_MANIFEST_BYTES >> 20)));
    }
    let lines = LineIndex::new(text);
    let root = document::parse(text, Syntax::Json).map_err(|error| {
        let (line, cause) = (lines.region(&(error.offset..error.offset)).line, without_secrets(&error.message));
        bad(format!("is not valid JSON at line {line}: {cause}"))
    })?;
    let Some(server) = root.get("server") else { return Ok(None) };
    let config = mcpb::launch_node(&root).filter(|it| it.is_map());
    let config = config.ok_or_else(|| bad("has no map at `server.mcp_config`".into()))?;
    let text_at = |path: &[&str]| root.at(path).and_then(Node::text).map(|it| without_secrets(it).into_owned());
    let kind = server.get("type").and_then(Node::text);
    let variants =
        || config.get("platform_overrides").into_iter().flat_map(Node::members).map(|it| &it.node).chain([config]);
    let arguments: Vec<_> =
        variants().filter_map(|it| it.get("args")).flat_map(Node::items).filter_map(Node::text).collect();
    let sensitive = mcpb::settings(&root).filter(|it| mcpb::is_sensitive(it)).map(|it| SensitiveSetting {
        name: without_secrets(&it.key).into_owned(),
        has_default: it
            .node
            .get("default")
            .and_then(Node::text)
            .is_some_and(|it| !it.trim().is_empty() && !it.starts_with("${")),
        is_in_arguments: arguments.iter().any(|word| word.contains(&format!("${{user_config.{}}}", it.key))),
        place: Mcpb::place(lines.region(&it.key_span)),
    });
    let mut launches = serde_json::to_value(mcpb::launches(&root, text, &lines)).unwrap_or_default();
    mask(&mut launches);
    let responses =
        root.get("_meta").into_iter().flat_map(Node::members).find_map(|it| it.node.get("static_responses"));
    let searched =
        variants().filter_map(|it| it.at(&["env", "PYTHONPATH"])?.text()).flat_map(|it| it.split([':', ';']));
    let mut python_path: Vec<_> =
        searched.filter_map(inside).filter(|it| !it.is_empty()).take(super::MAX_FOLDERS).collect();
    python_path.sort();
    python_path.dedup();
    Ok(Some(McpbManifest {
        declared: Mcpb {
            form,
            is_compiled: kind == Some("binary"),
            is_signed: false,
            tools: listed(&root, "tools", &lines)?,
            generates_tools: root.get("tools_generated").and_then(Node::flag) == Some(true),
            prompts: listed(&root, "prompts", &lines)?.unwrap_or_default(),
            static_responses: responses.map(masked),
            launches: serde_json::from_value(launches).map_err(|_| bad("has a launch that cannot be read".into()))?,
            sensitive: sensitive.collect(),
            shipped: Default::default(),
            listed_hash: None,
        },
        identity: Manifest {
            file: Mcpb::MANIFEST.into(),
            ecosystem: match kind {
                Some("node") => Some(Ecosystem::Npm),
                Some("python" | "uv") => Some(Ecosystem::PyPi),
                _ => None,
            },
            name: text_at(&["name"]),
            version: text_at(&["version"]),
            repository: text_at(&["repository", "url"]).or(text_at(&["repository"])),
            ..Manifest::default()
        },
        entry_point: server.get("entry_point").and_then(Node::text).and_then(inside),
        python_path,
        installs_dependencies: kind == Some("uv"),
    }))
}

fn mask(value: &mut serde_json::Value) {
    change_strings(value, &|text| without_secrets(text).into_owned());
}

fn masked(node: &Node) -> serde_json::Value {
    let mut value = node.to_json();
    mask(&mut value);
    value
}

/// The tools or the prompts.
fn listed(root: &Node, key: &str, lines: &LineIndex) -> Result<Option<Vec<Declared>>, UnpackError> {
    let Some(list) = root.get(key) else { return Ok(None) };
    let items = list.items().iter().map(|item| {
        let name = item.get("name")?;
        let place = Mcpb::place(lines.region(&name.span));
        Some(Declared { name: without_secrets(name.text()?).into_owned(), place, definition: masked(item) })
    });
    let items = items.collect::<Option<Vec<_>>>().filter(|_| list.is_list());
    items
        .map(Some)
        .ok_or_else(|| UnpackError::BadManifest(format!("should have a list of maps with a `name` at `{key}`")))
}
