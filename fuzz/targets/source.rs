//! Lowering and following code. Each input is read as each language.
#![no_main]

use mcpassay_analysis::package::Tree;

libfuzzer_sys::fuzz_target!(|code: &str| {
    let analyse = || {
        for path in ["index.js", "index.ts", "server.py"] {
            mcpassay_analysis::analyse(&Tree::of([(path, code)]), &[], &|_| ());
        }
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(mcpassay_analysis::STACK_BYTES).spawn_scoped(scope, analyse).unwrap();
    });
});
