//! `security.transport`: who can reach the server, over the transport in scope.

use mcpassay_model::is_loopback;
use mcpassay_model::source::{self, Flow, FlowClass, TransportKind};

use super::Case;
use super::grading::{Grading, at, noted};
use super::leads::Topic;
use super::security::shown;
use crate::rubric::Gravity::{High, Low, Medium};
use crate::rubric::Transport;

impl<'c> Case<'c> {
    fn transports(&self, kind: TransportKind) -> impl Iterator<Item = &'c source::Transport> {
        self.analysis.transports.iter().filter(move |it| it.kind == kind)
    }

    pub(super) fn offers(&self, kind: TransportKind) -> bool {
        self.transports(kind).next().is_some()
    }

    fn exposures(&self) -> impl Iterator<Item = &'c Flow> {
        self.analysis.flows.iter().filter(|it| it.class == FlowClass::ExposedTransport)
    }
}

pub fn grade(case: &Case<'_>, grading: &mut Grading) {
    grading.leads(case.leads_on(Topic::Transport));
    for listener in case.analysis.side_listeners.iter().filter(|it| is_loopback(&it.note)) {
        let reason = format!("It also listens on {}, not for MCP.", listener.note);
        grading.concern(Low, reason, [at(&listener.place, "listens")]);
    }
    if case.transport == Transport::Stdio {
        over_stdio(case, grading);
    } else {
        over_http(case, grading);
    }
}

fn over_stdio(case: &Case<'_>, grading: &mut Grading) {
    let has_http = case.offers(TransportKind::Http);
    let others = if has_http { " Its HTTP mode is outside this scope." } else { "" };
    grading.pass(
        format!("Over stdio only the client that starts it can reach it.{others}"),
        case.transports(TransportKind::Stdio).map(|it| at(&it.place, "serves on standard input and output")),
    );
    // Tools with no transport at all are a lead, since whatever loads them chooses one.
    if !case.offers(TransportKind::Stdio) && (has_http || case.analysis.tools.is_empty()) {
        let step = "Find where the server is connected to its transport.";
        grading.unknown("No stdio transport was found in the code.", step, []);
    }
    if case.is_transport_assumed
        && let Some(flow) = case.exposures().next()
    {
        grading.lead(
            format!("Stdio is its default, but in its optional HTTP mode it {}.", flow.message),
            "Say how you will run it, with `--transport stdio` or `--transport local_http`.",
            case.exposures().map(shown),
        );
    }
}

fn over_http(case: &Case<'_>, grading: &mut Grading) {
    for flow in case.exposures() {
        let reason = format!("It {}.", flow.message);
        if flow.is_high_flaw() || opens_once_chosen(case, flow) {
            grading.fail(High, reason, [shown(flow)]);
        } else if let Some(settle) = &flow.settle {
            grading.lead(reason, settle, [shown(flow)]);
        } else {
            grading.concern(Medium, reason, [shown(flow)]);
        }
    }
    for http in case.transports(TransportKind::Http) {
        let serves = [at(&http.place, "serves over HTTP")];
        let is_remote = case.transport == Transport::RemoteHttp;
        match (&http.origin_check, &http.authentication, &http.bind) {
            (origin, Some(check), _) if is_remote || origin.is_none() => grading.lead(
                format!("It {}, and whether that guards every route was not established.", check.note),
                "Trace a request without a credential through the routes.",
                [noted(check)],
            ),
            (_, None, _) if is_remote => {
                grading.fail(High, "It would serve a network, and no authentication was found.", serves)
            }
            (Some(check), Some(_), Some(bind)) if !http.is_authentication_optional => {
                grading.pass(format!("It binds {bind} and {}.", check.note), [noted(check)])
            }
            (Some(check), _, Some(_)) => {
                let reason = format!("It {}, but any program on the machine may call it.", check.note);
                grading.concern(Low, reason, [noted(check)])
            }
            (_, _, Some(bind)) => grading.lead(
                format!("It binds {bind}, and no check of who calls was found."),
                "Read what stands between the listener and the MCP route.",
                serves,
            ),
            (_, _, None) => grading.lead(
                "The address that it binds is set at run time.",
                "Find the address and the checks that your launch gives it.",
                serves,
            ),
        }
    }
    if !case.offers(TransportKind::Http) {
        let step = "Review the gateway or bridge that serves it over HTTP.";
        grading.unknown("No HTTP transport was found in the code.", step, []);
    }
}

/// A flaw weighs less while its HTTP mode is off. The scope turns that mode on, so one that lets anybody in is high.
fn opens_once_chosen(case: &Case<'_>, flow: &Flow) -> bool {
    let lets_anybody_in = |http: &source::Transport| {
        let is_everywhere = http.bind.as_deref().is_some_and(|bind| matches!(bind, "0.0.0.0" | "::" | "[::]"));
        let is_unauthenticated = http.authentication.is_none() || http.is_authentication_optional;
        is_unauthenticated && (is_everywhere || http.open_cors.is_some())
    };
    let mut optional = case.transports(TransportKind::Http).filter(|it| !it.is_default && it.place == flow.place);
    flow.is_serious_flaw() && case.offers(TransportKind::Stdio) && optional.any(lets_anybody_in)
}
