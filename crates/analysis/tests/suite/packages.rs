//! Small servers and their archives, for the tests of several crates.

use std::io::{Cursor, Write};

use flate2::write::GzEncoder;

/// A gzipped tar archive. Paths are written as given, whatever they hold; a text that starts with `->` is a link.
pub fn tarball(files: &[(&str, &str)]) -> Vec<u8> {
    tarball_of_bytes(&Vec::from_iter(files.iter().map(|(path, text)| (*path, text.as_bytes()))))
}

pub fn tarball_of_bytes(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        let link = text.strip_prefix(b"->");
        if let Some(target) = link {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name_literal(target).unwrap();
        }
        let contents = if link.is_some() { &[] } else { *text };
        header.set_size(contents.len() as u64);
        header.set_cksum();
        archive.append(&header, contents).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

pub fn wheel(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, text) in files {
        archive.start_file(*path, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A stdio server with these registrations.
pub fn server(registrations: &str) -> String {
    format!(
        "import {{ McpServer }} from \"@modelcontextprotocol/sdk/server/mcp.js\";\n\
         import {{ StdioServerTransport }} from \"@modelcontextprotocol/sdk/server/stdio.js\";\n\
         import {{ exec }} from \"node:child_process\";\nimport {{ z }} from \"zod\";\n\
         const server = new McpServer({{ name: \"notes\" }});\n{registrations}\n\
         await server.connect(new StdioServerTransport());\n"
    )
}

pub const SOUND: &str =
    r#"server.tool("count_words", "Counts words.", { text: z.string() }, ({ text }) => text.split(" ").length);"#;
pub const FLAWED: &str =
    r#"server.tool("count_words", "Counts words.", { file: z.string() }, ({ file }) => exec(`wc -w ${file}`));"#;
