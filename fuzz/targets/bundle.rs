//! `verify` on a bundle, which is given here unpacked.
#![no_main]

use std::io::Write;

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    // Reading JSON is a library's work, so the time goes to what follows it.
    if serde_json::from_slice::<serde_json::Value>(json).is_err() {
        return;
    }
    let path = std::env::temp_dir().join(format!("mcpassay-fuzz-{}", std::process::id()));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    packed.write_all(json).unwrap();
    std::fs::write(&path, packed.finish().unwrap()).unwrap();
    mcpassay::run(["mcpassay".as_ref(), "verify".as_ref(), path.as_os_str()]);
    std::fs::remove_file(path).unwrap();
});
