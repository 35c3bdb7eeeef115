//! `serve`: the site, with the catalog's jobs beside it.

use std::io::Write;

use anyhow::{Context, Result};
use mcpassay_catalog::{Progress, Until};
use mcpassay_configs::Machine;
use mcpassay_web::Site;
use serde_json::{Value, json};

use crate::catalog::open_telling;
use crate::cli::ServeArguments;
use crate::gate::Exit;
use crate::settings::Settings;

/// One JSON object a line. With standard error closed there is nobody to tell.
fn log(fields: &Value) {
    let mut line = json!({"at": jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.3fZ").to_string()});
    fields.as_object().into_iter().flatten().for_each(|(name, value)| line[name] = value.clone());
    let _ = std::io::stderr().write_all(format!("{}\n", crate::report::escape::terminal(&line.to_string())).as_bytes());
}

fn log_trouble(fields: &Value) {
    if fields.get("error").or(fields.get("warning")).is_some() {
        log(fields);
    }
}

fn log_jobs(line: &str) {
    log(&json!({"jobs": line}));
}

pub fn run(arguments: &ServeArguments) -> Result<Exit> {
    let machine = Machine::current().context("cannot find the current folder")?;
    let settings = Settings::of_network(&machine, &arguments.options.network)?;
    let options = settings.site_options(&machine, arguments, if arguments.quiet { log_trouble } else { log })?;
    let has_jobs = options.has_jobs;

    let listener = std::net::TcpListener::bind(&arguments.listen)
        .with_context(|| format!("cannot listen on {}", arguments.listen))?;
    listener.set_nonblocking(true)?;
    let pages = open_telling(&arguments.options, true, log_jobs)?;
    let site = Site::new(pages.catalog.clone(), options);
    if has_jobs {
        // The jobs have connections and threads of their own, so that no page waits for one.
        let jobs = open_telling(&arguments.options, true, log_jobs)?;
        std::thread::spawn(move || {
            while let Err(error) = jobs.catalog.work(jobs.runtime.handle(), Until::Stopped, &Progress::default()) {
                log(&json!({"error": format!("the jobs stopped, and start again in a minute: {error}")}));
                std::thread::sleep(std::time::Duration::from_secs(60));
            }
        });
    }
    let (kept, runtime) = (site.clone(), pages.runtime.handle().clone());
    std::thread::spawn(move || mcpassay_web::keep_approved(&kept, &runtime));

    let address = format!("http://{}", listener.local_addr()?);
    let _ = writeln!(std::io::stdout(), "Serving {} at {address}", pages.location);
    pages.runtime.block_on(async { mcpassay_web::serve(tokio::net::TcpListener::from_std(listener)?, site).await })?;
    // Jobs that are under way are cut off, as by a crash, which loses nothing.
    std::mem::forget(pages);
    Ok(Exit::Done)
}
