//! Reaching a subject's tools from a check, wherever they came from.

use std::borrow::Cow;

use mcpassay_model::records::{PackageKey, Records};
use mcpassay_model::tools::{Probe, ToolList};
use mcpassay_model::{Endpoint, Lookup, Region, Server};

use crate::check::{Subject, Verdict};

#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub list: &'a ToolList,
    /// Empty for a list that the user supplied.
    pub receipts: &'a [String],
    /// The tools were read from a package's source, and not served.
    pub is_from_source: bool,
}

/// A configured server whose tools were seen.
pub struct Neighbour<'a> {
    pub server: &'a Server,
    pub client: &'a str,
    pub seen: Seen<'a>,
}

/// A server's tools: those that the user supplied for its name, those that a probe saw, or those in its package.
pub fn tools_of<'a>(server: &Server, records: &'a Records) -> Option<Seen<'a>> {
    let probed = || {
        let probe = server
            .launch
            .endpoints()
            .filter_map(|endpoint| records.probes.get(endpoint.url.as_ref()?))
            .find(|it| it.tools.is_some())?;
        Some(Seen { list: probe.tools.as_ref()?, receipts: &probe.receipts, is_from_source: false })
    };
    let read = || {
        let source = source_of(server, records)?;
        Some(Seen { list: source.found()?, receipts: &source.receipts, is_from_source: true })
    };
    let supplied = records.supplied.get(&server.name).map(|list| Seen { list, receipts: &[], is_from_source: false });
    supplied.or_else(probed).or_else(read)
}

fn source_of<'a>(server: &Server, records: &'a Records) -> Option<&'a Lookup<ToolList>> {
    let packages = server.launch.packages().filter(|_| !records.sources.is_empty());
    packages.filter_map(|package| records.sources.get(&PackageKey::of(package))).min_by_key(|it| it.found().is_none())
}

impl<'a> Subject<'a> {
    pub(crate) fn probe_of(&self, endpoint: &Endpoint) -> Result<&'a Probe, &'static str> {
        let url =
            endpoint.url.as_ref().ok_or("its URL holds a secret or a variable, or is not HTTP, so it is not probed")?;
        self.records.probes.get(url).ok_or(self.records.skipped.unwrap_or("it is not probed"))
    }

    pub(crate) fn why_no_tools(&self) -> Cow<'static, str> {
        match self.server.launch.endpoints().next().map(|endpoint| self.probe_of(endpoint)) {
            Some(Ok(probe)) => probe.reason.clone().into(),
            Some(Err(reason)) => reason.into(),
            None => match source_of(self.server, self.records).and_then(Lookup::failure) {
                Some(reason) => format!("its tools could not be read from its package: {reason}").into(),
                None => "a local server is never run".into(),
            },
        }
    }

    pub(crate) fn place_of_tool(&self, name: &str) -> Region {
        self.tool_places.and_then(|places| places.get(name)).copied().unwrap_or(self.server.region)
    }

    /// The other servers that the same client loads together with this one.
    pub(crate) fn neighbours(&self) -> impl Iterator<Item = &'a Neighbour<'a>> {
        let (own, client) = (self.server, self.file.client.as_str());
        self.all_seen.iter().filter(move |other| {
            let is_one_project = own.project.as_ref().zip(other.server.project.as_ref()).is_none_or(|(a, b)| a == b);
            other.client == client
                && other.server.name != own.name
                && is_one_project
                && !own.disabled
                && !other.server.disabled
        })
    }
}

impl Verdict<'_> {
    /// The subject's tools. Without them the check is not checked.
    pub fn tools<'a>(&mut self, subject: &Subject<'a>) -> Option<Seen<'a>> {
        let seen = tools_of(subject.server, subject.records);
        if seen.is_none() {
            self.cannot_tell(subject.why_no_tools());
        }
        seen
    }
}
