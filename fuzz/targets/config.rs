//! Configs in each syntax and encoding, through the offline checks, the excerpts, and the edits of `fix`.
#![no_main]

use std::sync::LazyLock;

use mcpassay_checks::Subject;
use mcpassay_configs::edit::{Editor, encoded_like};
use mcpassay_configs::{Gatherer, Machine};
use mcpassay_model::records::Records;

static MACHINE: LazyLock<Machine> = LazyLock::new(|| Machine::current().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut gatherer = Gatherer::for_lock(&MACHINE);
    gatherer.add_standard_input(bytes);
    let Ok(mut inventory) = gatherer.finish() else { return };
    inventory.files[0].reference_syntax = Some("${NAME}".into());
    let (file, origin, registries, records) =
        (&inventory.files[0], &inventory.origins[0], Default::default(), Records::default());
    for server in &inventory.servers {
        for finding in
            mcpassay_checks::judge(&Subject::new(server, file, &registries, &records, Default::default())).findings
        {
            origin.source.excerpt(finding.region, &inventory.masker, mcpassay_model::escape::terminal);
        }
    }
    let text = origin.source.raw_text();
    let Some(editor) = Editor::new("config".as_ref(), text).filter(|_| !inventory.servers.is_empty()) else { return };
    let pins = inventory.servers.iter().flat_map(|it| it.launch.packages()).map(|it| editor.pin(it, "1.0.0"));
    let edits: Vec<_> = origin.literals.iter().map(|it| editor.refer(file, it, "A")).chain(pins).flatten().collect();
    let _ = editor.apply(&edits).and_then(|edited| encoded_like(bytes, &edited));
    assert!(encoded_like(bytes, text).ok().is_none_or(|unchanged| unchanged == bytes));
});
