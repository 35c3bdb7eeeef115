//! Lowering and following code. Each input is read as each language.
#![no_main]

use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};

use mcpassay_analysis::package::Tree;

/// Code, and where to say that it has been analysed.
type Job = (String, Sender<()>);

/// One thread with the analysis's stack serves every input, because each new thread builds its tables again.
static ANALYST: LazyLock<Sender<Job>> = LazyLock::new(|| {
    let (sender, jobs) = channel::<Job>();
    let work = move || {
        for (code, done) in jobs {
            for path in ["index.js", "index.ts", "server.py", "main.go"] {
                mcpassay_analysis::analyse(
                    &Tree::of([(path, code.as_str())]),
                    &Default::default(),
                    mcpassay_checks::flows::JUDGES,
                    &[],
                    &|_| (),
                );
            }
            done.send(()).unwrap();
        }
    };
    std::thread::Builder::new().stack_size(mcpassay_analysis::STACK_BYTES).spawn(work).unwrap();
    sender
});

libfuzzer_sys::fuzz_target!(|code: &str| {
    let (done, finished) = channel();
    ANALYST.send((code.to_owned(), done)).unwrap();
    finished.recv().unwrap();
});
