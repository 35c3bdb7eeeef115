//! Launch lines, with `·` for a space inside a word, and the search for secrets in them.
#![no_main]

use mcpassay_configs::launch::{Request, Word, understand};
use mcpassay_model::Region;

libfuzzer_sys::fuzz_target!(|line: &str| {
    let mut words = line.split(' ').map(|word| Word { text: word.replace('·', " "), region: Region::FILE_START });
    let request = Request { command: Vec::from_iter(words.next()), arguments: words.collect(), ..Request::default() };
    understand(&request, &|_| false).targets.iter().for_each(|target| _ = target.describe());
    mcpassay_configs::mask_opaque(&mcpassay_configs::without_secrets(line));
});
