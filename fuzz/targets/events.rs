//! Server-sent events, which must not depend on where the stream is cut, and the tool lists in them.
#![no_main]

#[path = "../../crates/collect/src/gateway/events.rs"]
mod events;

use mcpassay_collect::tools::{read_message, saved_list};

fn read(stream: &[u8], size: usize) -> Vec<events::Event> {
    let (mut reader, mut all) = (events::EventReader::default(), Vec::new());
    for chunk in stream.chunks(size) {
        reader.push(chunk);
        all.extend(std::iter::from_fn(|| reader.next_event()));
    }
    all
}

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let whole = read(stream, usize::MAX);
    assert_eq!(whole, read(stream, stream.len() % 7 + 1));
    for list in whole.iter().filter_map(|event| saved_list(read_message(&String::from_utf8_lossy(&event.data)))) {
        mcpassay_checks::catalog::findings::of(&list, &Default::default());
    }
});
