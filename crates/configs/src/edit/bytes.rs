//! From an edited text back to the bytes of its file.

use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Refusal;

/// Each line, and its ending.
fn lines(text: &str) -> Vec<(&str, &str)> {
    let ends = text.match_indices(['\r', '\n']).filter(|(at, mark)| *mark == "\n" || !text[at + 1..].starts_with('\n'));
    let mut start = 0;
    let whole =
        ends.map(|(at, _)| at + 1).chain([text.len()]).map(|end| &text[std::mem::replace(&mut start, end)..end]);
    whole.map(|line| line.split_at(line.trim_end_matches(['\r', '\n']).len())).collect()
}

/// `text` with the encoding, the byte-order mark and the line endings of `original`.
pub fn encoded_like(original: &[u8], text: &str) -> Result<Vec<u8>, Refusal> {
    let (encoding, mark) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));
    let old = encoding.decode_without_bom_handling_and_without_replacement(&original[mark..]);
    let old = old.ok_or("it has bytes that are not valid in its encoding, and would lose them")?;
    let (old, new) = (lines(&old), lines(text));
    let [old_texts, new_texts] = [&old, &new].map(|lines| lines.iter().map(|line| line.0).collect::<Vec<_>>());
    let (usual, mut whole) =
        (old.first().map(|line| line.1).filter(|it| !it.is_empty()).unwrap_or("\n"), String::new());
    for (tag, mut from, to) in
        capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts).iter().map(|it| it.as_tag_tuple())
    {
        for &(line, ending) in new[to].iter().filter(|_| tag != DiffTag::Delete) {
            let own = from.next().map(|at| old[at].1).filter(|it| !it.is_empty()).unwrap_or(usual);
            whole.extend([line, if ending.is_empty() { "" } else { own }]);
        }
    }
    let unit = |unit: u16| if encoding == UTF_16BE { unit.to_be_bytes() } else { unit.to_le_bytes() };
    let body = if encoding == UTF_8 { whole.into_bytes() } else { whole.encode_utf16().flat_map(unit).collect() };
    Ok([&original[..mark], &body].concat())
}
