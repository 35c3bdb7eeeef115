//! What a `server.json` must look like, as of the registry's schema of 2025-12-11.

use Shape::{Choice, Flag, List, Map, Object, Tagged, Text};

pub enum Shape {
    /// The least and most characters, and a further test with what it wants.
    Text(usize, usize, Option<Test>),
    Choice(&'static [&'static str]),
    Flag,
    List(&'static Shape),
    /// Any keys, each with a value of this shape.
    Map(&'static Shape),
    /// Groups of fields. A name that starts with `!` is required; of those that start with `|`, one is.
    Object(&'static [Fields]),
    /// One of several objects, by its `type`.
    Tagged(&'static [(&'static str, Shape)]),
}

pub type Test = (fn(&str) -> bool, &'static str);
pub type Fields = &'static [(&'static str, Shape)];

const ANY: usize = usize::MAX;
const TEXT: Shape = Text(0, ANY, None);
const URI: Test = (|text| url::Url::parse(text).is_ok() && !text.contains(' '), "a URI");

const fn tested(test: fn(&str) -> bool, wanted: &'static str) -> Shape {
    Text(0, ANY, Some((test, wanted)))
}

fn is_name(name: &str) -> bool {
    let made_of = |part: &str, extra: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
    };
    name.split_once('/').is_some_and(|(namespace, rest)| made_of(namespace, ".-") && made_of(rest, "._-"))
}

fn is_address(url: &str) -> bool {
    url.strip_prefix("https://")
        .or(url.strip_prefix("http://"))
        .is_some_and(|rest| !rest.is_empty() && !rest.contains(char::is_whitespace))
}

fn is_size(size: &str) -> bool {
    size == "any"
        || size.split_once('x').is_some_and(|(a, b)| {
            [a, b].iter().all(|side| !side.is_empty() && side.bytes().all(|b| b.is_ascii_digit()))
        })
}

const INPUT: Fields = &[
    ("description", TEXT),
    ("value", TEXT),
    ("default", TEXT),
    ("placeholder", TEXT),
    ("choices", List(&TEXT)),
    ("format", Choice(&["string", "number", "boolean", "filepath"])),
    ("isRequired", Flag),
    ("isSecret", Flag),
];
const VARIABLES: Fields = &[("variables", Map(&Object(&[INPUT])))];
const NAMED_INPUT: Shape = Object(&[&[("!name", TEXT)], INPUT, VARIABLES]);

const ARGUMENT: Shape = Tagged(&[
    ("positional", Object(&[&[("|valueHint", TEXT), ("|value", TEXT), ("isRepeated", Flag)], INPUT, VARIABLES])),
    ("named", Object(&[&[("!name", TEXT), ("isRepeated", Flag)], INPUT, VARIABLES])),
]);

const OVER_HTTP: Fields =
    &[("!url", tested(is_address, "an http:// or https:// address")), ("headers", List(&NAMED_INPUT))];
const REMOTE: Shape = Object(&[OVER_HTTP, VARIABLES]);

const PACKAGE: Shape = Object(&[&[
    ("!registryType", TEXT),
    ("!identifier", TEXT),
    (
        "!transport",
        Tagged(&[("stdio", Object(&[])), ("streamable-http", Object(&[OVER_HTTP])), ("sse", Object(&[OVER_HTTP]))]),
    ),
    ("version", Text(1, ANY, Some((|version| version != "latest", "one exact version")))),
    ("registryBaseUrl", Text(0, ANY, Some(URI))),
    (
        "fileSha256",
        tested(
            |hash| hash.len() == 64 && hash.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f')),
            "a SHA-256 in lower-case hex",
        ),
    ),
    ("runtimeHint", TEXT),
    ("runtimeArguments", List(&ARGUMENT)),
    ("packageArguments", List(&ARGUMENT)),
    ("environmentVariables", List(&NAMED_INPUT)),
]]);

const ICON: Shape = Object(&[&[
    ("!src", Text(0, 255, Some(URI))),
    ("mimeType", Choice(&["image/png", "image/jpeg", "image/jpg", "image/svg+xml", "image/webp"])),
    ("sizes", List(&tested(is_size, "a size such as 48x48, or `any`"))),
    ("theme", Choice(&["light", "dark"])),
]]);

pub const SERVER: Shape = Object(&[&[
    ("!name", Text(3, 200, Some((is_name, "a namespace and a name, as in io.github.you/notes")))),
    ("!description", Text(1, 100, None)),
    ("!version", Text(0, 255, None)),
    ("title", Text(1, 100, None)),
    ("$schema", Text(0, ANY, Some(URI))),
    ("websiteUrl", Text(0, ANY, Some(URI))),
    (
        "repository",
        Object(&[&[("!url", Text(0, ANY, Some(URI))), ("!source", TEXT), ("id", TEXT), ("subfolder", TEXT)]]),
    ),
    ("icons", List(&ICON)),
    ("packages", List(&PACKAGE)),
    ("remotes", List(&Tagged(&[("streamable-http", REMOTE), ("sse", REMOTE)]))),
    ("_meta", Object(&[&[("io.modelcontextprotocol.registry/publisher-provided", Object(&[]))]])),
]]);
