//! A PostgreSQL server of one test's own, on loopback.

use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub struct Postgres {
    programs: PathBuf,
    folder: TempDir,
    port: u16,
}

impl Postgres {
    /// Nothing, and the test is skipped by name, where PostgreSQL is not installed.
    pub fn start() -> Option<Self> {
        let debians = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let path = std::env::var_os("PATH").unwrap();
        let mut folders = std::env::split_paths(&path).chain(debians.map(|it| it.path().join("bin")));
        let Some(programs) = folders.find(|folder| folder.join("initdb").is_file()) else {
            crate::home::skip("PostgreSQL");
            return None;
        };
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { programs, folder: tempfile::tempdir_in("/tmp").unwrap(), port };
        assert!(
            server.run("initdb", &["--no-sync", "--auth=trust", "--username=assay", "--encoding=UTF8", "--locale=C"])
        );
        server.resume();
        Some(server)
    }

    pub fn url(&self) -> String {
        format!("postgres://assay@127.0.0.1:{}/postgres", self.port)
    }

    pub fn resume(&self) {
        let options = format!("-p {} -h 127.0.0.1 -k '' -c fsync=off -c shared_buffers=16MB", self.port);
        assert!(self.run("pg_ctl", &["start", "--wait", "-o", &options]));
    }

    /// Stops it without a checkpoint, as a crash would.
    pub fn crash(&self) -> bool {
        self.run("pg_ctl", &["stop", "--wait", "--mode=immediate"])
    }

    fn run(&self, program: &str, arguments: &[&str]) -> bool {
        let mut command = Command::new(self.programs.join(program));
        // PostgreSQL refuses to run as root, so root's files are shown to it as another user's.
        if self.folder.path().metadata().unwrap().uid() == 0 {
            command = Command::new("unshare");
            command.args(["--map-user=65534", "--map-group=65534"]).arg(self.programs.join(program));
        }
        command.args(arguments).env("PGDATA", self.folder.path().join("data")).current_dir("/");
        command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
