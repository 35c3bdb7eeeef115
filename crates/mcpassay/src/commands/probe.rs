//! `probe`: connect to servers, and list their tools.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use anyhow::{Result, ensure};
use futures::StreamExt;
use mcpassay_checks::Purpose;
use mcpassay_collect::gateway::Dial;
use mcpassay_configs::{Inventory, Masker};
use mcpassay_model::text::counted;
use mcpassay_model::tools::{Probe, ProbeStatus};
use url::Url;

use crate::assess::assess;
use crate::cli::{Format, ProbeArguments};
use crate::document::{Block, Document, Tone};
use crate::formats::json;
use crate::gate::Exit;
use crate::input::{Probed, parse_header, parse_url, read_lines};
use crate::lookup::Lookups;
use crate::output::{Out, Screen, deliver, write_json};
use crate::report::Report;
use crate::settings::{PolicySet, Settings};
use crate::subject::{Inputs, Subject};

fn inputs(settings: &Settings, probed: Probed) -> Inputs {
    let name = probed.shown.clone();
    Inputs { policies: PolicySet::default(), ..Inputs::new(settings, Purpose::Probe, name, Subject::Url(probed)) }
}

pub fn run(arguments: &ProbeArguments) -> Result<Exit> {
    let (settings, output) = (Settings::load(&arguments.lookup)?, &arguments.output);
    let lookups = Lookups::new(&settings, arguments.offline, output.quiet)?;
    if let Some(list) = &arguments.from {
        ensure!(matches!(output.format(), Format::Text | Format::Json), "`probe --from` writes text or JSON");
        let (urls, mut exit) = (read_urls(list)?, Exit::Done);
        deliver(output.output.as_deref(), |out, screen| {
            probe_many(urls, arguments, (&settings, &lookups), &mut exit, out, screen)
        })?;
        return Ok(exit);
    }
    let headers = arguments.header.iter().map(|line| parse_header(line)).collect::<Result<Vec<_>>>()?;
    let (url, is_known_modern) = (parse_url(arguments.url.as_deref().unwrap_or_default())?, arguments.known_modern);
    let mut probed = Probed { is_known_modern, has_signed_in: !headers.is_empty(), ..Probed::of(&url) };
    if probed.url.is_none() || !headers.is_empty() {
        ensure!(
            settings.bundle.is_none(),
            "a probe with a header or a secret in its URL leaves no receipt, so it cannot be bundled"
        );
        let usual = lookups.dial(url, &settings.services);
        let dial = Dial { headers, is_known_modern, is_trusted: true, keeps_receipt: false, ..usual };
        probed = probed.with_answer(lookups.block_on(lookups.probe(&dial))?);
    }
    let report = super::conclude(inputs(&settings, probed), &Inventory::default(), (&settings, &lookups), output)?;
    Ok(report.outcome.exit)
}

/// The lines of a list, ordered so that no host's URLs come together and hold up the rest.
fn read_urls(path: &Path) -> Result<Vec<Result<Url, String>>> {
    let (mut turns, mut urls) = (HashMap::new(), Vec::new());
    for (number, line) in read_lines(path, "URL")? {
        let url = parse_url(&line).map_err(|cause| format!("line {number}: {cause}"));
        let host = url.as_ref().ok().and_then(|url| url.host_str().map(str::to_owned));
        urls.push((*turns.entry(host).and_modify(|turn| *turn += 1).or_insert(0_usize), url));
    }
    urls.sort_by_key(|(turn, _)| *turn);
    Ok(urls.into_iter().map(|(_, url)| url).collect())
}

/// Writes each result as it comes, and keeps none.
fn probe_many(
    urls: Vec<Result<Url, String>>,
    arguments: &ProbeArguments,
    (settings, lookups): (&Settings, &Lookups),
    exit: &mut Exit,
    out: &mut Out,
    screen: Screen,
) -> io::Result<()> {
    use ProbeStatus::{Down, NeedsSignIn, NotChecked, Paid, Working};
    let (format, total, is_known_modern) = (arguments.output.format(), urls.len(), arguments.known_modern);
    let one = async |url: Result<Url, String>| match url {
        // A list may come from anywhere, so its addresses are data, and go through the guard.
        Ok(url) => {
            let dial = Dial { is_known_modern, keeps_receipt: false, ..lookups.dial(url, &settings.services) };
            (Probed::of(&dial.url), lookups.probe(&dial).await)
        }
        Err(reason) => (Probed::default(), Probe::not_checked(reason)),
    };
    let mut counts = [Working, NeedsSignIn, Paid, Down, NotChecked].map(|status| (status, 0));
    let progress = lookups.progress_bar("Probing", total);
    let all = async {
        let mut results = futures::stream::iter(urls)
            .map(|url| Box::pin(one(url)))
            .buffer_unordered(mcpassay_collect::gateway::probes_at_once());
        while let Some((probed, probe)) = results.next().await {
            counts.iter_mut().filter(|(status, _)| *status == probe.status).for_each(|(_, count)| *count += 1);
            let inputs = inputs(settings, probed.with_answer(probe));
            let report = assess(inputs, lookups, &Masker::default()).map_err(io::Error::other)?;
            let write = |out: &mut Out| match format {
                Format::Json => write_json(out, Screen::PLAIN, &json::of(&report)),
                _ => line(&report).write(format, out, screen),
            };
            if screen.is_terminal { progress.suspend(|| write(out)) } else { write(out) }?;
            progress.inc(1);
        }
        io::Result::Ok(())
    };
    let done = lookups.block_on_quietly(all).map_err(io::Error::other)?;
    progress.finish_and_clear();
    let [.., (_, down), (_, not_checked)] = counts;
    *exit = Exit::of(down > 0, not_checked > 0);
    done?;
    let tally: Vec<_> =
        counts.iter().filter(|it| it.1 > 0).map(|(status, count)| format!("{count} {status}")).collect();
    let closing = Block::Paragraph(Tone::Strong, format!("{}: {}.", counted(total, "URL"), tally.join(", ")));
    if format == Format::Text { Document::line(closing).write(format, out, screen) } else { Ok(()) }
}

fn line(report: &Report) -> Document {
    let Some(probe) = &report.probe else { return Document::default() };
    let (tone, detail) = match probe.status {
        ProbeStatus::Working => (Tone::Good, counted(probe.tools.len(), "tool")),
        ProbeStatus::Down => (Tone::Bad, probe.reason.clone()),
        _ => (Tone::Warning, probe.reason.clone()),
    };
    let dangers = report
        .findings()
        .filter(|(_, it)| it.is_danger())
        .map(|(_, it)| format!("; {} {}", it.severity, it.checklist_id));
    let text = format!("{} {detail}{}", probe.url, dangers.collect::<String>());
    Document::line(Block::Facts(vec![((tone, format!("{:<14}", probe.status.to_string())), text)]))
}
