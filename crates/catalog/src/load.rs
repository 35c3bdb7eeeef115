//! Loading rows from JSON Lines.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use mcpassay_model::text::change_strings;
use serde_json::Value;

use crate::entries::{IMPORTED, Incoming, MAX_ROW_BYTES};
use crate::{Catalog, Error, Result, Tally};

const ROWS_AT_ONCE: usize = 1000;

#[derive(Default)]
struct Rows {
    latest: BTreeMap<String, Option<Value>>,
    earlier: Vec<Value>,
}

fn masked(mut document: Value) -> Value {
    change_strings(&mut document, &|text| mcpassay_configs::without_secrets(text).into_owned());
    document
}

/// The bytes of a file that may be gzipped.
pub fn unzipped<'r>(file: impl Read + 'r) -> Result<Box<dyn BufRead + 'r>> {
    let mut file = BufReader::with_capacity(1 << 16, file);
    Ok(if file.fill_buf()?.starts_with(b"\x1f\x8b") {
        Box::new(BufReader::new(MultiGzDecoder::new(file)))
    } else {
        Box::new(file)
    })
}

impl Catalog {
    /// Adds or replaces the servers that the file names, and touches no other. What was read before a fault stays.
    pub async fn load(&self, file: impl Read) -> Result<Tally> {
        let decoder =
            encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(unzipped(file)?);
        let (mut lines, mut line) = (BufReader::with_capacity(1 << 16, decoder), Vec::new());
        let (mut tally, mut rows) = (Tally::default(), Rows::default());
        for number in 1_u64.. {
            line.clear();
            let length = lines.by_ref().take(MAX_ROW_BYTES as u64 + 1).read_until(b'\n', &mut line);
            let (name, document) = match (length, line.trim_ascii()) {
                (Err(error), _) => {
                    self.load_rows(&mut rows, &mut tally).await?;
                    return Err(Error::Refused(format!(
                        "it is damaged at line {number} ({error}); the rows before that were loaded"
                    )));
                }
                (Ok(0), _) => break,
                (Ok(length), _) if length > MAX_ROW_BYTES => {
                    tally
                        .note_bad(format!("line {number}: it is larger than the limit of {} KiB", MAX_ROW_BYTES >> 10));
                    (!line.ends_with(b"\n")).then(|| lines.skip_until(b'\n')).transpose()?;
                    continue;
                }
                (_, [] | [b'#', ..] | [b'/', b'/', ..]) => continue,
                (_, text) => match self.read_incoming(text) {
                    Incoming::Listed(name, document) => (name, Some(masked(document))),
                    Incoming::Earlier(document) => {
                        tally.skipped += 1;
                        rows.earlier.push(masked(document));
                        if rows.earlier.len() == ROWS_AT_ONCE {
                            self.load_rows(&mut rows, &mut tally).await?;
                        }
                        continue;
                    }
                    Incoming::Deleted(name) => (name, None),
                    Incoming::Skipped => {
                        tally.skipped += 1;
                        continue;
                    }
                    Incoming::Bad(_, why) => {
                        tally.note_bad(format!("line {number}: {why}"));
                        continue;
                    }
                },
            };
            // A second row of one name is weighed against the first as it is stored.
            if rows.latest.len() == ROWS_AT_ONCE || rows.latest.contains_key(&name) {
                self.load_rows(&mut rows, &mut tally).await?;
            }
            rows.latest.insert(name, document);
        }
        self.load_rows(&mut rows, &mut tally).await?;
        Ok(tally)
    }

    async fn load_rows(&self, rows: &mut Rows, tally: &mut Tally) -> Result<()> {
        let mut session = self.database.write().await?;
        let Rows { latest, earlier } = std::mem::take(rows);
        self.apply(&mut session, (IMPORTED, ""), latest, tally).await?;
        session.keep_versions(&earlier).await?;
        session.commit().await
    }
}
