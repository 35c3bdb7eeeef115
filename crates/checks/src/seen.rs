//! Reaching a subject's tools from a check, wherever they came from.

use std::borrow::Cow;

use mcpassay_model::records::Records;
use mcpassay_model::source::Source;
use mcpassay_model::tools::{Probe, ToolList};
use mcpassay_model::{Endpoint, Lookup, Region, Server};

use crate::audit::Roles;
use crate::check::{Read, ServerFacts, Verdict};

#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub list: &'a ToolList,
    /// Empty for a list that the user supplied.
    pub receipts: &'a [String],
    /// Present if the tools were read from code, and not served.
    pub source: Option<&'a Source>,
}

/// A configured server whose tools were seen.
pub struct Neighbour<'a> {
    pub server: &'a Server,
    pub client: &'a str,
    pub seen: Seen<'a>,
    pub(crate) roles: Roles<'a>,
}

impl<'a> Neighbour<'a> {
    pub fn of(server: &'a Server, client: &'a str, records: &'a Records) -> Option<Self> {
        let seen = tools_of(server, records)?;
        Some(Self { server, client, seen, roles: Roles::of(server, seen.list) })
    }
}

/// A server's tools: those that the user supplied for its name, those that a probe saw, or those in its code.
pub fn tools_of<'a>(server: &'a Server, records: &'a Records) -> Option<Seen<'a>> {
    let probed = || {
        let urls = server.launch.endpoints().filter_map(|endpoint| endpoint.url.as_ref()).chain(server.proxied_urls());
        let probe = urls.filter_map(|url| records.probes.get(url)).find(|it| it.tools.is_some())?;
        Some(Seen { list: probe.tools.as_ref()?, receipts: &probe.receipts, source: None })
    };
    let read = || {
        let tells_more = |list: &ToolList| list.instructions.is_some() || !list.others.is_empty();
        let telling = sources_of(server).filter(|(it, _)| it.why_no_server().is_none() || tells_more(&it.tools));
        let (source, receipts) = telling.min_by_key(|(source, _)| source.tools.tools.is_empty())?;
        Some(Seen { list: &source.tools, receipts, source: Some(source) })
    };
    let supplied = records.supplied.get(&server.name).map(|list| Seen { list, receipts: &[], source: None });
    supplied.or_else(probed).or_else(read)
}

pub(crate) fn sources_of(server: &Server) -> impl Iterator<Item = Read<'_>> + Clone {
    server.code.iter().filter_map(|code| Some((&**code.found()?, &code.receipts[..])))
}

impl<'a> ServerFacts<'a> {
    pub(crate) fn probe_of(&self, endpoint: &Endpoint) -> Result<&'a Probe, &'static str> {
        let url =
            endpoint.url.as_ref().ok_or("its URL holds a secret or a variable, or is not HTTP, so it is not probed")?;
        self.records.probes.get(url).ok_or(self.records.skipped.unwrap_or("it is not probed"))
    }

    pub(crate) fn why_no_tools(&self) -> Cow<'static, str> {
        match self.server.launch.endpoints().next().map(|endpoint| self.probe_of(endpoint)) {
            Some(Ok(probe)) => probe.reason.clone().into(),
            Some(Err(reason)) => reason.into(),
            None if let Some((url, probe)) =
                self.server.proxied_urls().find_map(|url| self.records.probes.get_key_value(url)) =>
            {
                format!("it is a proxy for {url}, which listed no tools: {}", probe.reason).into()
            }
            None => {
                match self.server.code.iter().find_map(|it| it.failure().or_else(|| Some(it.found()?.why_no_server()?)))
                {
                    Some(reason) => format!("its tools could not be read from its code: {reason}").into(),
                    None => "a local server is never run".into(),
                }
            }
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
    /// The subject's code. What could not be read leaves the check not checked.
    pub fn sources<'a>(&mut self, subject: &ServerFacts<'a>) -> impl Iterator<Item = Read<'a>> + Clone + use<'a> {
        let code = &subject.server.code;
        if code.is_empty() {
            self.does_not_apply("it is switched off, or starts no code of its own", subject.server.region);
        }
        code.iter().filter_map(Lookup::failure).for_each(|reason| self.cannot_tell(reason.to_owned()));
        let unproven = sources_of(subject.server).filter_map(|(source, _)| source.unproven());
        unproven.for_each(|built| self.cannot_tell(built.sentence()));
        sources_of(subject.server)
    }

    /// The subject's tools. Without them the check is not checked.
    pub fn tools<'a>(&mut self, subject: &ServerFacts<'a>) -> Option<Seen<'a>> {
        let seen = tools_of(subject.server, subject.records);
        if seen.is_none() {
            self.cannot_tell(subject.why_no_tools());
        }
        seen
    }
}
