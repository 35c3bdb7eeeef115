//! `probe`: connect to servers, and list their tools.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::StreamExt;
use mcpassay_collect::gateway::Dial;
use mcpassay_configs::launch::{Word, endpoint};
use mcpassay_configs::{Inventory, Machine, Masker, Origin};
use mcpassay_model::Region;
use mcpassay_model::records::Records;
use mcpassay_model::text::counted;
use mcpassay_model::tools::{Probe, ProbeStatus};
use url::Url;

use crate::assess::{Asked, Inputs, Probed, assess_probe};
use crate::cli::{Format, ProbeArguments};
use crate::gate::{Exit, Gate};
use crate::lookup::Lookups;
use crate::output::{Out, Screen, deliver};
use crate::report::text::page::{BOLD, Page};
use crate::report::{self, View};
use crate::settings::{PolicySet, Settings};

pub fn run(arguments: &ProbeArguments) -> Result<Exit> {
    let machine = Machine::current().context("cannot find the current folder")?;
    let settings = Settings::load(&machine, &arguments.lookup)?;
    let lookups = Lookups::new(&settings, arguments.offline, arguments.output.quiet)?;
    let headers = arguments.header.iter().map(|line| parse_header(line)).collect::<Result<Vec<_>>>()?;
    let (dial, bundle) = (
        |url| Dial {
            headers: headers.clone(),
            is_known_modern: arguments.known_modern,
            ..lookups.dial(url, &settings.services)
        },
        arguments.lookup.bundle.as_deref(),
    );
    let inputs = |asked| Inputs {
        clock: jiff::Timestamp::now(),
        services: settings.services.clone(),
        gate: Gate::never(),
        policies: PolicySet::default(),
        asked,
    };
    let inventory = Inventory { origins: vec![Origin::default()], ..Inventory::default() };
    if let Some(list) = &arguments.from {
        ensure!(matches!(arguments.output.format(), Format::Text | Format::Json), "`probe --from` writes text or JSON");
        let (urls, inputs) = (read_urls(list)?, inputs(Asked::Probe(Probed::default())));
        let mut exit = Exit::Done;
        let many = Many { arguments, machine: &machine, inventory: &inventory, lookups: &lookups, inputs: &inputs };
        deliver(arguments.output.output.as_deref(), |out, screen| many.run(urls, &dial, &mut exit, out, screen))?;
        return Ok(exit);
    }
    let url = parse_url(arguments.url.as_deref().unwrap_or_default()).map_err(|cause| anyhow!(cause))?;
    let probed = Probed::of(&url, arguments.known_modern, !headers.is_empty());
    if probed.url.is_some() && headers.is_empty() {
        return crate::audit::conclude(
            inputs(Asked::Probe(probed)),
            &lookups,
            inventory,
            &machine,
            &arguments.output,
            bundle,
        );
    }
    ensure!(
        bundle.is_none(),
        "a probe with a header or a secret in its URL leaves no receipt, so it cannot be bundled"
    );
    let dial = Dial { is_trusted: true, keeps_receipt: false, ..dial(url) };
    let probe = lookups.block_on(lookups.probe(&dial))?;
    let report = judged(&inputs(Asked::Probe(Probed::default())), probed, probe);
    crate::audit::show(&View {
        report: &report,
        inventory: &inventory,
        machine: &machine,
        options: &arguments.output,
        pedantic: false,
    })
}

/// The report on a probe that leaves no receipt.
fn judged(inputs: &Inputs, mut probed: Probed, probe: Probe) -> report::Report {
    let key = probed.url.get_or_insert_with(|| probed.shown.clone()).clone();
    assess_probe(inputs, &probed, Records { probes: [(key, probe)].into(), ..Records::default() }, &Masker::default())
}

pub fn parse_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && !text.contains(['{', '<', ' ']));
    url.ok_or_else(|| "expected a whole http:// or https:// URL, without placeholders".into())
}

impl Probed {
    pub fn of(url: &Url, is_known_modern: bool, has_signed_in: bool) -> Self {
        let endpoint = endpoint(&Word { text: url.to_string(), region: Region::FILE_START }, None);
        Self { shown: endpoint.shown, url: endpoint.url, is_known_modern, has_signed_in }
    }
}

pub fn parse_header(line: &str) -> Result<(String, String)> {
    let is_name =
        |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
    match line.split_once(':').map(|(name, value)| (name.trim(), value.trim())) {
        Some((name, value)) if is_name(name) && !value.is_empty() && !value.contains(char::is_control) => {
            Ok((name.to_owned(), value.to_owned()))
        }
        _ => bail!("expected a header as `Name: value`"),
    }
}

/// The lines of a list, ordered so that no host's URLs come together and hold up the rest.
fn read_urls(path: &Path) -> Result<Vec<Result<Url, String>>> {
    let mut turns = std::collections::HashMap::new();
    let mut urls: Vec<(usize, Result<Url, String>)> = Vec::new();
    for (number, line) in crate::supplied::read_lines(path, "URL")? {
        let url = parse_url(&line).map_err(|cause| format!("line {number}: {cause}"));
        let turn = turns
            .entry(url.as_ref().ok().and_then(|url| url.host_str().map(str::to_owned)))
            .and_modify(|turn| *turn += 1)
            .or_insert(0);
        urls.push((*turn, url));
    }
    urls.sort_by_key(|(turn, _)| *turn);
    Ok(urls.into_iter().map(|(_, url)| url).collect())
}

struct Many<'a> {
    arguments: &'a ProbeArguments,
    machine: &'a Machine,
    inventory: &'a Inventory,
    lookups: &'a Lookups,
    inputs: &'a Inputs,
}

impl Many<'_> {
    /// Writes each result as it comes, and keeps none.
    fn run(
        &self,
        urls: Vec<Result<Url, String>>,
        dial: &impl Fn(Url) -> Dial,
        exit: &mut Exit,
        out: &mut Out,
        screen: Screen,
    ) -> io::Result<()> {
        let (options, total) = (&self.arguments.output, urls.len());
        let one = async |url: Result<Url, String>| match url {
            // A list may come from anywhere, so its addresses are data, and go through the guard.
            Ok(url) => (
                Probed::of(&url, self.arguments.known_modern, false),
                self.lookups.probe(&Dial { keeps_receipt: false, ..dial(url) }).await,
            ),
            Err(reason) => (Probed::default(), Probe::not_checked(reason)),
        };
        let mut counts = [
            ProbeStatus::Working,
            ProbeStatus::NeedsSignIn,
            ProbeStatus::Paid,
            ProbeStatus::Down,
            ProbeStatus::NotChecked,
        ]
        .map(|status| (status, 0));
        let progress = self.lookups.progress_bar(total);
        let all = async {
            let mut results = futures::stream::iter(urls)
                .map(|url| Box::pin(one(url)))
                .buffer_unordered(mcpassay_collect::gateway::probes_at_once());
            while let Some((probed, probe)) = results.next().await {
                counts.iter_mut().filter(|(status, _)| *status == probe.status).for_each(|(_, count)| *count += 1);
                let report = judged(self.inputs, probed, probe);
                let view = View {
                    report: &report,
                    inventory: self.inventory,
                    machine: self.machine,
                    options,
                    pedantic: false,
                };
                let write = |out: &mut Out| match options.format() {
                    Format::Json => report::json::write(&report, out),
                    _ => report::text::probe_line(&view, &mut Page::new(out, screen)),
                };
                if screen.is_terminal {
                    progress.suspend(|| write(out).and_then(|()| out.flush()))
                } else {
                    write(out)
                }?;
                progress.inc(1);
            }
            io::Result::Ok(())
        };
        let done = self.lookups.block_on_quietly(all).map_err(io::Error::other)?;
        progress.finish_and_clear();
        *exit = match counts {
            [.., (_, 1..), _] => Exit::Findings,
            [.., (_, 1..)] => Exit::Incomplete,
            _ => Exit::Done,
        };
        done?;
        let tally: Vec<String> = counts
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(status, count)| format!("{count} {}", status.label()))
            .collect();
        if options.format() == Format::Text {
            Page::new(out, screen).prose(BOLD, &format!("{}: {}.", counted(total, "URL"), tally.join(", ")))
        } else {
            Ok(())
        }
    }
}
