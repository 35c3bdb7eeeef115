//! Tar and zip archives. No path may lead out of the package.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(tree) = mcpassay_analysis::package::archives::unpack(bytes) else { return };
    for file in tree.files.iter().filter(|file| file.text.is_ok()) {
        assert!(!file.path.starts_with('/') && file.path.split('/').all(|part| part != ".."), "{}", file.path);
    }
});
