//! What a `go.mod` says.

#[derive(Debug, Default, PartialEq)]
pub struct GoModule {
    pub folder: String,
    /// What the paths of its packages start with.
    pub path: String,
    /// Each module that it needs, with its version.
    pub requires: Vec<(String, String)>,
}

impl GoModule {
    pub fn parse(folder: &str, text: &str) -> Self {
        let (mut module, mut block) = (Self { folder: folder.to_owned(), ..Self::default() }, None);
        for line in text.lines().filter_map(|line| line.split("//").next()) {
            let words = block.into_iter().chain(line.split_whitespace().map(|word| word.trim_matches(['"', '`'])));
            match words.collect::<Vec<_>>()[..] {
                [verb, "("] => block = Some(verb),
                [_, ")"] => block = None,
                ["module", path] => module.path = path.to_owned(),
                ["require", path, version] => module.requires.push((path.to_owned(), version.to_owned())),
                _ => {}
            }
        }
        module
    }

    /// The major and the minor version at which it needs the module that holds a package.
    pub fn version_of(&self, package: &str) -> Option<(u32, u32)> {
        let (_, version) = self.requires.iter().find(|(path, _)| below(package, path).is_some())?;
        let mut numbers = version.trim_start_matches('v').split('.').map(str::parse);
        numbers.next()?.ok().zip(numbers.next()?.ok())
    }
}

/// What is left of a package's path after that of its module.
pub fn below<'p>(package: &'p str, module: &str) -> Option<&'p str> {
    package.strip_prefix(module).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[test]
fn single_lines_and_blocks_are_read() {
    let text =
        "module a.test/own // ours\r\nrequire b.test/one v1.2.3\nrequire (\n\tb.test/two v0.56.0 // indirect\n)\n";
    let module = GoModule::parse("", text);
    assert_eq!(module.path, "a.test/own");
    assert_eq!(
        ["b.test/one", "b.test/two/server", "b.test/twofold"].map(|it| module.version_of(it)),
        [Some((1, 2)), Some((0, 56)), None]
    );
}
