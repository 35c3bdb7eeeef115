//! Byte offsets to lines and columns and back, in logarithmic time even in a file of one line.

use mcpassay_model::Region;

use super::Span;

#[derive(Debug, Default)]
pub struct LineIndex {
    line_starts: Vec<usize>,
    /// The byte and character offsets just past each character of more than one byte.
    wide_ends: Vec<(usize, usize)>,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        let line_starts =
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1)).collect();
        let mut wide_ends = Vec::new();
        if !text.is_ascii() {
            let wide = text.char_indices().enumerate().filter(|(_, (_, c))| !c.is_ascii());
            wide_ends.extend(wide.map(|(count, (at, c))| (at + c.len_utf8(), count + 1)));
        }
        Self { line_starts, wide_ends }
    }

    pub fn region(&self, span: &Span) -> Region {
        let ((line, column), (end_line, end_column)) = (self.position(span.start), self.position(span.end));
        Region { line, column, end_line, end_column }
    }

    /// The byte offset of a line and column.
    pub fn offset(&self, line: u32, column: u32) -> Option<usize> {
        let line_start = *self.line_starts.get((line as usize).checked_sub(1)?)?;
        Some(self.byte_of(self.characters_before(line_start) + (column as usize).checked_sub(1)?))
    }

    /// The byte offset of the character with this index.
    pub fn byte_of(&self, character: usize) -> usize {
        let known = self.wide_ends[..self.wide_ends.partition_point(|&(_, count)| count <= character)].last();
        known.map_or(character, |&(byte, count)| byte + character - count)
    }

    fn characters_before(&self, offset: usize) -> usize {
        let known = self.wide_ends[..self.wide_ends.partition_point(|&(byte, _)| byte <= offset)].last();
        known.map_or(offset, |&(byte, count)| count + offset - byte)
    }

    fn position(&self, offset: usize) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= offset).max(1);
        let line_start = self.line_starts.get(line - 1).copied().unwrap_or_default();
        let column = self.characters_before(offset).saturating_sub(self.characters_before(line_start)) + 1;
        (line as u32, column as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_in_both_directions() {
        let text = "é\n日本 x\n";
        let (index, at) = (LineIndex::new(text), text.find('x').unwrap());
        assert_eq!(index.region(&(at..at + 1)), Region { line: 2, column: 4, end_line: 2, end_column: 5 });
        assert_eq!(index.offset(2, 4), Some(at));
    }
}
