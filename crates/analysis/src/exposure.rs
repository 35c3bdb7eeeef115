//! From listeners and their checks to the transports of a report and their flows.

use mcpassay_model::reach::{Judges, Listening, Unsettled};
use mcpassay_model::source::{Flow, FlowClass, FlowKind, Remark, Transport, TransportKind};

use crate::engine::observed::{Check, CheckKind, Listener, Network, Strength};
use crate::ir::At;
use crate::places::Places;

const UNKNOWN_ADDRESS: &str = "an address that is set at run time";

/// The listeners that serve MCP. Another, such as one for an OAuth callback, is left out where the file tells them apart.
fn serving(network: &Network) -> Vec<(At, &Listener)> {
    let is_beside = |at: &At| network.http.iter().any(|it| it.file == at.file);
    let has_beside = network.listeners.keys().any(is_beside);
    let has_handler = network.listeners.values().any(|it| !it.is_bare);
    let serves = |(at, it): &(&At, &Listener)| {
        let is_near = !network.http.is_empty() && !it.serves_other && (is_beside(at) || !has_beside);
        (it.is_sdk || is_near) && !(it.is_bare && has_handler)
    };
    network.listeners.iter().filter(serves).map(|(at, it)| (*at, it)).collect()
}

/// The listeners that do not serve MCP, as one for a sign-in's callback. Each note is the address.
pub fn side_listeners(network: &Network, places: &Places<'_>) -> Vec<Remark> {
    let serving = serving(network);
    let all = network.listeners.iter().chain(&network.late_listeners);
    let others = all.filter(|(at, it)| !it.is_bare && !serving.iter().any(|(own, _)| own == *at));
    others.map(|(at, it)| places.remark(address_of(it).unwrap_or(UNKNOWN_ADDRESS), *at)).collect()
}

fn is_everywhere(host: &str) -> bool {
    matches!(host, "0.0.0.0" | "::" | "[::]")
}

/// The widest address that a listener binds on default settings.
fn address_of(listener: &Listener) -> Option<&str> {
    let mut hosts = listener.hosts.iter().map(String::as_str);
    hosts.clone().find(|it| is_everywhere(it)).or(hosts.find(|it| !it.is_empty()))
}

/// The strongest check of these kinds.
fn strongest<'c>(checks: &'c [Check], kinds: &[CheckKind]) -> Option<&'c Check> {
    checks.iter().filter(|it| kinds.contains(&it.kind)).min_by_key(|it| it.strength)
}

pub fn of_transports(network: &Network, judges: Judges, places: &Places<'_>) -> (Vec<Transport>, Vec<Flow>) {
    let remark = |check: &Check| places.remark(&check.note, check.at);
    let plain = |kind, at| Transport {
        kind,
        place: places.place(at),
        is_default: false,
        bind: None,
        origin_check: None,
        authentication: None,
        is_authentication_optional: false,
        open_cors: None,
    };
    let over_http = |at, listener: &Listener| {
        let authentication = strongest(&listener.checks, &[CheckKind::Authentication]);
        let origin_check = strongest(&listener.checks, &[CheckKind::Host, CheckKind::Origin]);
        let open_cors = network.open_cors.iter().find(|(settings, _)| settings.is_subset(&listener.settings));
        Transport {
            bind: address_of(listener).map(str::to_owned),
            is_default: network.stdio.is_some() && !network.is_stdio_default && listener.is_default,
            origin_check: origin_check.filter(|it| it.strength == Strength::Always).map(remark),
            authentication: authentication.map(remark),
            is_authentication_optional: authentication.is_some_and(|it| it.strength == Strength::Configured),
            open_cors: open_cors.map(|(_, at)| places.remark("any web page may read its answers", *at)),
            ..plain(TransportKind::Http, at)
        }
    };
    let mut transports = Vec::from_iter(network.stdio.map(|at| plain(TransportKind::Stdio, at)));
    let mut flows = Vec::new();
    let listeners = serving(network);
    for (at, listener) in &listeners {
        let transport = transports.push_mut(over_http(*at, listener));
        // An open address that takes more settings than a closed one is the user's own choice.
        let is_closed = |it: &Listener| address_of(it).is_some_and(|host| !is_everywhere(host));
        let is_rival = |it: &Listener| it.is_sdk == listener.is_sdk && it.settings.len() < listener.settings.len();
        if !is_closed(listener) && listeners.iter().any(|(_, it)| is_closed(it) && is_rival(it)) {
            continue;
        }
        let strength = |kind| strongest(&listener.checks, &[kind]).map(|check| check.strength);
        let listening = Listening {
            is_on_every_interface: address_of(listener).is_some_and(is_everywhere),
            has_either_address: !is_closed(listener)
                && listener.hosts.iter().any(|it| !it.is_empty() && !is_everywhere(it)),
            is_optional: network.stdio.is_some() && !transport.is_default,
            has_open_cors: transport.open_cors.is_some(),
            authentication: strength(CheckKind::Authentication),
            host_check: strength(CheckKind::Host),
            origin_check: strength(CheckKind::Origin),
        };
        let Some(exposure) = (judges.listener)(&listening) else { continue };
        let listens = format!("it listens on {}", address_of(listener).unwrap_or(UNKNOWN_ADDRESS));
        let settle = exposure.unsettled.map(|unsettled| to_settle(unsettled, &listener.checks, places));
        flows.push(Flow {
            class: FlowClass::ExposedTransport,
            kind: if settle.is_some() { FlowKind::Lead } else { FlowKind::Flaw },
            severity: exposure.severity,
            tool: None,
            argument: None,
            message: exposure.message.to_owned(),
            breaks_boundary: false,
            settle,
            sink: transport.bind.clone().unwrap_or_default(),
            place: transport.place.clone(),
            weak_test: None,
            steps: transport.open_cors.iter().cloned().chain([places.remark(&listens, *at)]).collect(),
        });
    }
    flows.extend(network.open_routes.iter().map(|(at, check)| Flow {
        class: FlowClass::ExposedTransport,
        kind: FlowKind::Flaw,
        severity: judges.open_route.severity,
        tool: None,
        argument: None,
        message: judges.open_route.message.to_owned(),
        breaks_boundary: true,
        settle: None,
        sink: String::new(),
        place: places.place(*at),
        weak_test: None,
        steps: vec![
            places.remark(&format!("another route {}", check.note), check.at),
            places.remark("this one does not", *at),
        ],
    }));
    if let (Some(at), true) = (network.http.first(), listeners.is_empty()) {
        let unseen = Listener { checks: network.checks.clone(), ..Listener::default() };
        transports.push(over_http(*at, &unseen));
    }
    (transports, flows)
}

fn to_settle(unsettled: Unsettled, checks: &[Check], places: &Places<'_>) -> String {
    let kinds: &[CheckKind] = match unsettled {
        Unsettled::Authentication => &[CheckKind::Authentication],
        Unsettled::HostOrOrigin => &[CheckKind::Host, CheckKind::Origin],
        Unsettled::Address => &[],
    };
    let unsure = checks.iter().filter(|check| kinds.contains(&check.kind) && check.strength != Strength::Always);
    match unsure.min_by_key(|check| check.strength) {
        Some(check) => {
            format!("Read whether this holds for every request to MCP: {} ({}).", check.note, places.place(check.at))
        }
        None => "Read which of its addresses it binds on default settings.".to_owned(),
    }
}
