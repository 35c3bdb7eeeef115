//! A bundle: one gzipped JSON file with a report, its inputs and its receipts.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use mcpassay_collect::gateway::Exchange;
use mcpassay_configs::Masker;
use mcpassay_model::text::change_strings;
use mcpassay_model::{Receipt, ReceiptOutcome};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::assess::Inputs;
use crate::lookup::Reach;

const KIND: &str = "mcpassay-bundle";
const FORMAT_VERSION: u32 = 1;
/// The most that a bundle may unpack to.
const MAX_BYTES: u64 = 1 << 30;

/// Only `inputs` and `report` depend on the method, so every release can test that a bundle is intact.
#[derive(Serialize, Deserialize)]
pub struct Bundle {
    #[serde(flatten)]
    header: Header,
    pub method: u32,
    pub reach: Reach,
    pub inputs: Value,
    pub report: Value,
    /// By digest.
    pub receipts: BTreeMap<String, Receipt>,
    /// By SHA-256.
    pub bodies: BTreeMap<String, Body>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    kind: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Text(String),
    Base64(String),
}

impl Body {
    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.clone().into_bytes(),
            Self::Base64(encoded) => STANDARD.decode(encoded).unwrap_or_default(),
        }
    }
}

pub fn write(
    path: &Path,
    inputs: &Inputs,
    report: Value,
    reach: Reach,
    exchanges: &[Arc<Exchange>],
    masker: &Masker,
) -> Result<()> {
    let bodies = exchanges.iter().filter_map(|exchange| {
        let ReceiptOutcome::Reply { body: digest, .. } = &exchange.receipt.outcome else { return None };
        let body = std::str::from_utf8(&exchange.body)
            .map_or_else(|_| Body::Base64(STANDARD.encode(&exchange.body)), |text| Body::Text(text.to_owned()));
        Some((digest.clone(), body))
    });
    let mut bundle = Bundle {
        header: Header { kind: KIND.to_owned(), version: FORMAT_VERSION },
        method: mcpassay_checks::METHOD_VERSION,
        reach,
        inputs: serde_json::to_value(inputs)?,
        report,
        receipts: exchanges.iter().map(|it| (it.digest.clone(), it.receipt.clone())).collect(),
        bodies: bodies.collect(),
    };
    for part in ["asked", "policies"] {
        change_strings(&mut bundle.inputs[part], &|text| masker.mask(text).into_owned());
    }
    let save = || -> Result<()> {
        let file = tempfile::NamedTempFile::new_in(
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")),
        )?;
        let mut out = std::io::BufWriter::new(GzEncoder::new(file, Compression::new(4)));
        serde_json::to_writer(&mut out, &bundle)?;
        out.flush()?;
        out.into_inner().map_err(|error| error.into_error())?.finish()?.persist(path)?;
        Ok(())
    };
    save().with_context(|| format!("cannot write the bundle {}", path.display()))
}

fn unpack(mut file: &File) -> Result<Vec<u8>> {
    let copy = |file: &File, into: &mut dyn Write| -> Result<u64> {
        let size = std::io::copy(&mut MultiGzDecoder::new(file).take(MAX_BYTES + 1), into)
            .map_err(|error| anyhow!("it is damaged, or is no bundle ({error})"))?;
        ensure!(size <= MAX_BYTES, "it unpacks to more than the limit of {} MiB", MAX_BYTES >> 20);
        Ok(size)
    };
    let mut json = Vec::new();
    // Measured first, so that it takes no memory past the limit and only its size within it. A pipe is read once.
    if file.metadata()?.is_file() {
        json.try_reserve_exact(usize::try_from(copy(file, &mut std::io::sink())?)?)?;
        file.rewind()?;
    }
    copy(file, &mut json)?;
    Ok(json)
}

pub fn read(path: &Path) -> Result<Bundle> {
    let load = || -> Result<Bundle> {
        let json = unpack(&File::open(path)?)?;
        let header = serde_json::from_slice::<Header>(&json)
            .ok()
            .filter(|header| header.kind == KIND)
            .context("it is no bundle")?;
        ensure!(
            header.version == FORMAT_VERSION,
            "it is in version {} of the format, and this release reads {FORMAT_VERSION}",
            header.version
        );
        serde_json::from_slice(&json).context("it is damaged")
    };
    load().with_context(|| format!("cannot read {}", path.display()))
}
