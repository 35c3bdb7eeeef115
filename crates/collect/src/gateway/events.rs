//! Server-sent events, read from a stream of bytes.

#[derive(Debug, Default, PartialEq)]
pub struct Event {
    /// Empty for the default, `message`.
    pub name: String,
    pub data: Vec<u8>,
}

#[derive(Default)]
pub struct EventReader {
    unread: Vec<u8>,
    /// How much of `unread` has been looked at, and where its current line starts.
    scanned: usize,
    line_start: usize,
    after_carriage_return: bool,
    event: Event,
    pub last_id: Option<String>,
    pub retry_ms: Option<u64>,
}

impl EventReader {
    pub fn push(&mut self, bytes: &[u8]) {
        self.unread.drain(..self.line_start);
        self.scanned -= std::mem::take(&mut self.line_start);
        self.unread.extend_from_slice(bytes);
    }

    /// The next whole event that has data.
    pub fn next_event(&mut self) -> Option<Event> {
        while let Some(&byte) = self.unread.get(self.scanned) {
            self.scanned += 1;
            let follows_return = std::mem::replace(&mut self.after_carriage_return, byte == b'\r');
            if byte != b'\r' && byte != b'\n' {
                continue;
            }
            let line = &self.unread[std::mem::replace(&mut self.line_start, self.scanned)..self.scanned - 1];
            if byte == b'\n' && follows_return {
                continue;
            }
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            let (field, value) = line.split_at(line.iter().position(|byte| *byte == b':').unwrap_or(line.len()));
            let value = value.strip_prefix(b": ").or(value.strip_prefix(b":")).unwrap_or(value);
            let text = || String::from_utf8_lossy(value).into_owned();
            match field {
                b"" if line.is_empty() => {
                    let mut event = std::mem::take(&mut self.event);
                    event.data.pop();
                    if !event.data.is_empty() {
                        return Some(event);
                    }
                }
                b"data" => self.event.data.extend(value.iter().chain(b"\n")),
                b"event" => self.event.name = text(),
                b"id" => self.last_id = Some(text()),
                b"retry" => self.retry_ms = text().parse().ok(),
                _ => {}
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_with_any_line_ending_and_any_chunking() {
        let text = ": hello\nid: 7\ndata:\n\nevent: endpoint\ndata: /a\n\ndata:{\ndata: }\n\ndata: unfinished";
        for (ending, size) in
            ["\n", "\r\n", "\r"].into_iter().flat_map(|ending| [1, 2, 5, 999].map(|size| (ending, size)))
        {
            let (mut reader, mut events) = (EventReader::default(), Vec::new());
            for chunk in text.replace('\n', ending).as_bytes().chunks(size) {
                reader.push(chunk);
                events.extend(std::iter::from_fn(|| reader.next_event()));
            }
            assert_eq!(
                events,
                [
                    Event { name: "endpoint".into(), data: b"/a".into() },
                    Event { name: String::new(), data: b"{\n}".into() }
                ]
            );
            assert_eq!(reader.last_id.as_deref(), Some("7"));
        }
    }
}
