//! The seven statuses, the history of probes behind them, and the addresses that are not probed.

use std::net::IpAddr;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use mcpassay_model::records::Entry;
use mcpassay_model::tools::{Probe, ProbeStatus};
use mcpassay_model::{Address, Endpoint};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Operator, is_under};

pub const DAYS_TO_UNREACHABLE: i64 = 7;
pub const UPTIME_DAYS: i64 = 30;
pub const HISTORY_DAYS: i64 = 90;
/// The most addresses of one server that are tried.
pub const MOST_ADDRESSES: usize = 3;

const TUNNELS: &str = "trycloudflare.com ngrok.io ngrok.app ngrok.dev ngrok-free.app ngrok-free.dev loca.lt \
    localtunnel.me serveo.net localhost.run lhr.life pinggy.link pinggy.io devtunnels.ms tunnelmole.net app.github.dev";
/// Services whose names only spell an address.
const SPELLED_ADDRESSES: &str = "nip.io sslip.io xip.io localtest.me lvh.me";
const SAMPLES: &str = "example.com example.org example.net example test invalid";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[derive(strum::EnumString, strum::IntoStaticStr, strum::VariantArray, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Status {
    Working,
    NeedsSignIn,
    Paid,
    LocalInstall,
    NotChecked,
    Down,
    Unreachable,
}

impl Status {
    pub const fn meaning(self) -> &'static str {
        match self {
            Self::Working => "The last probe connected, and listed its tools without credentials.",
            Self::NeedsSignIn => "It is up, and asks for credentials.",
            Self::Paid => "It is up, and asks for payment.",
            Self::LocalInstall => "It runs on your machine from a package, which is read here but never run.",
            Self::NotChecked => "It has not been probed yet, or its address is one that is never probed.",
            Self::Down => "The last probe failed while our own network worked.",
            Self::Unreachable => "Every probe has failed for a week. It is out of search until one passes.",
        }
    }

    pub const fn label(self) -> &'static str {
        match self {
            Self::NeedsSignIn => "needs sign-in",
            Self::LocalInstall => "local install",
            Self::NotChecked => "not checked",
            _ => self.into_str(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Health {
    /// The latest probe that said something of the server.
    pub last: Option<Observation>,
    pub failing_since: Option<Timestamp>,
    /// Why the latest attempt said nothing, if so.
    pub setback: Option<String>,
    /// In UTC, the oldest first.
    pub days: Vec<Day>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Observation {
    pub status: Status,
    pub reason: String,
    pub at: Timestamp,
    pub latency_ms: Option<u64>,
    pub receipts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Day {
    pub date: Date,
    pub passed: u32,
    pub failed: u32,
    /// The mean of those that passed.
    pub latency_ms: u64,
}

fn day_of(time: Timestamp, days_back: i64) -> Date {
    let then = time.checked_sub(SignedDuration::from_hours(days_back * 24)).unwrap_or(time);
    TimeZone::UTC.to_datetime(then).date()
}

impl Health {
    pub fn note(&mut self, probe: &Probe, now: Timestamp) {
        let since = self.failing_since.unwrap_or(now);
        let status = match probe.status {
            ProbeStatus::NotChecked => return self.setback = Some(probe.reason.clone()),
            ProbeStatus::Working => Status::Working,
            ProbeStatus::NeedsSignIn => Status::NeedsSignIn,
            ProbeStatus::Paid => Status::Paid,
            ProbeStatus::Down if now.duration_since(since).as_hours() >= DAYS_TO_UNREACHABLE * 24 => {
                Status::Unreachable
            }
            ProbeStatus::Down => Status::Down,
        };
        let (has_failed, date) = (probe.status == ProbeStatus::Down, day_of(now, 0));
        let (reason, receipts) = (probe.reason.clone(), probe.receipts.clone());
        let latency_ms = probe.latency_ms.filter(|_| !has_failed);
        self.last = Some(Observation { status, reason, at: now, latency_ms, receipts });
        (self.failing_since, self.setback) = (has_failed.then_some(since), None);

        self.days.retain(|day| day.date > day_of(now, HISTORY_DAYS));
        let day = match self.days.iter_mut().find(|day| day.date == date) {
            Some(day) => day,
            None => self.days.push_mut(Day { date, passed: 0, failed: 0, latency_ms: 0 }),
        };
        if has_failed {
            day.failed += 1;
        } else {
            let total = day.latency_ms * u64::from(day.passed) + latency_ms.unwrap_or(day.latency_ms);
            day.passed += 1;
            day.latency_ms = total / u64::from(day.passed);
        }
    }

    /// How many probes passed in the last [`UPTIME_DAYS`], and of how many.
    pub fn uptime(&self, now: Timestamp) -> (u32, u32) {
        let recent = self.days.iter().filter(|day| day.date > day_of(now, UPTIME_DAYS));
        recent.fold((0, 0), |(passed, all), day| (passed + day.passed, all + day.passed + day.failed))
    }
}

pub fn is_up(probe: &Probe) -> bool {
    !matches!(probe.status, ProbeStatus::Down | ProbeStatus::NotChecked)
}

/// The address and probe that speak for a server, which is down only if every address is.
pub fn deciding<'p>(tried: impl Iterator<Item = (&'p str, &'p Probe)>) -> Option<(&'p str, &'p Probe)> {
    tried.min_by_key(|(_, probe)| (!is_up(probe), probe.status == ProbeStatus::Down))
}

/// An address as it is probed, or why it is not.
fn address<'e>(endpoint: &'e Endpoint, operator: &Operator) -> Result<&'e str, &'static str> {
    const PLACEHOLDER: &str = "its address needs your own values";
    let Address::Host { host, .. } = &endpoint.address else {
        return Err(if endpoint.address == Address::Variable { PLACEHOLDER } else { "its address is not a URL" });
    };
    let is_at = |domains: &str| domains.split_ascii_whitespace().any(|domain| is_under(host, domain));
    let literal = host.parse::<IpAddr>().ok();
    let is_allowed = match literal {
        Some(ip) => operator.allow_private.iter().any(|range| range.contains(&ip)),
        // The gateway vets what the name resolves to.
        None => !operator.allow_private.is_empty(),
    };
    match &endpoint.url {
        _ if operator.spares(host) => Err("its owner asked us not to probe it"),
        None => Err(PLACEHOLDER),
        // A secret in it was masked.
        Some(url) if url.contains("****") => Err(PLACEHOLDER),
        _ if endpoint.address.is_loopback() && !is_allowed => Err("its address is on the user's own machine"),
        _ if endpoint.address.is_local() && !is_allowed => Err("its address is on a private network"),
        _ if (literal.is_some() && !is_allowed) || is_at(SPELLED_ADDRESSES) => Err("its address is a raw IP address"),
        _ if is_at(TUNNELS) => Err("its address is a temporary tunnel"),
        _ if is_at(SAMPLES) => Err("its address is only an example"),
        Some(url) => Ok(url),
    }
}

/// The addresses to try, in order.
pub fn addresses<'e>(entry: &'e Entry, operator: &Operator) -> Vec<&'e str> {
    entry.launch.endpoints().filter_map(|endpoint| address(endpoint, operator).ok()).take(MOST_ADDRESSES).collect()
}

/// The address to try for an entry that has none, and whose package is a proxy for `endpoint`.
pub fn proxied_address(entry: &Entry, endpoint: &Endpoint, operator: &Operator) -> Option<String> {
    address(endpoint, operator).ok().filter(|_| addresses(entry, operator).is_empty()).map(str::to_owned)
}

/// A server's status, and the reason.
pub fn status(entry: &Entry, health: &Health, operator: &Operator) -> (Status, String) {
    if !addresses(entry, operator).is_empty() {
        let unseen = || (Status::NotChecked, health.setback.clone().unwrap_or("it has not been probed yet".into()));
        return health.last.as_ref().map_or_else(unseen, |last| (last.status, last.reason.clone()));
    }
    let refusal = entry.launch.endpoints().find_map(|endpoint| address(endpoint, operator).err());
    let has_package = entry.launch.targets.len() + entry.other_packages.len() > entry.launch.endpoints().count();
    match (has_package, refusal) {
        (true, None) => (Status::LocalInstall, "it runs from a package, which is never run here".into()),
        (true, Some(why)) => (Status::LocalInstall, format!("it runs from a package, and is not probed: {why}")),
        (false, Some(why)) => (Status::NotChecked, format!("it is not probed: {why}")),
        (false, None) => (Status::NotChecked, "it lists no package and no remote address".into()),
    }
}
