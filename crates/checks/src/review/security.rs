//! The five checks of the security boundaries.

use mcpassay_model::Severity;
use mcpassay_model::source::{Analysis, CallKind, Flow, FlowClass, FlowKind, TransportKind};
use mcpassay_model::text::counted;

use super::Case;
use super::grading::{Grading, at, followed, found, noted, some};
use crate::poison::{instructions_among, quoted};
use crate::rubric::Gravity::{Critical, High, Low, Medium};
use crate::rubric::{Evidence, Transport};

fn shown(flow: &Flow) -> Evidence {
    at(&flow.place, &flow.sentence())
}

fn tools_of<'f>(flows: impl Iterator<Item = &'f Flow>) -> String {
    some(flows.map(|flow| flow.tool.as_ref().map_or("a tool".to_owned(), |name| format!("`{name}`"))))
}

/// The evidence that no argument gets through.
fn guards_and_handlers(analysis: &Analysis, detail: &str) -> Vec<Evidence> {
    analysis.guarded.iter().map(|it| at(&it.place, &it.guard)).chain(followed(analysis, detail)).collect()
}

pub fn transport(case: &Case<'_>) -> Grading {
    let (mut grading, analysis) = (Grading::default(), case.analysis);
    let of = |kind| analysis.transports.iter().filter(move |it| it.kind == kind);
    let exposures = || analysis.flows.iter().filter(|it| it.class == FlowClass::ExposedTransport);
    let serious = || exposures().filter(|it| it.is_serious_flaw());
    for listener in &analysis.side_listeners {
        let (reason, shown) =
            (format!("It also listens on {}, not for MCP.", listener.note), [at(&listener.place, "listens")]);
        if matches!(listener.note.as_str(), "127.0.0.1" | "localhost" | "::1") {
            grading.concern(Low, reason, shown);
        } else {
            grading.unknown(reason, "Find when that listener runs, and what its routes allow.", shown);
        }
    }
    if case.transport == Transport::Stdio {
        let others =
            if of(TransportKind::Http).next().is_some() { " Its HTTP mode is outside this scope." } else { "" };
        let reason = format!("Over stdio only the client that starts it can reach it.{others}");
        grading.pass(reason, of(TransportKind::Stdio).map(|it| at(&it.place, "serves on standard input and output")));
        if of(TransportKind::Stdio).next().is_none() {
            grading.unknown(
                "No stdio transport was found in the code.",
                "Find where the server is connected to its transport.",
                [],
            );
        } else if let Some(flaw) = serious().next().filter(|_| case.is_transport_assumed) {
            let reason = format!(
                "It depends on the transport: stdio is sound, but in its optional HTTP mode it {}.",
                flaw.message
            );
            grading.unknown(
                reason,
                "Say how you will run it, with `--transport stdio` or `--transport local_http`.",
                serious().map(shown),
            );
        }
        return grading;
    }
    grading.fail(
        High,
        serious().next().map(|it| format!("It {}.", it.message)).unwrap_or_default(),
        serious().map(shown),
    );
    for flow in exposures().filter(|it| !it.is_serious_flaw()).take(1) {
        grading.unknown(
            format!("It {}.", flow.message),
            "Check that for the versions and settings that you will run.",
            [shown(flow)],
        );
    }
    for http in of(TransportKind::Http) {
        match (&http.origin_check, &http.authentication, case.transport) {
            (_, Some(check), _) if case.transport == Transport::RemoteHttp || http.origin_check.is_none() => grading
                .unknown(
                    format!("It {}, and whether that guards every route was not established.", check.note),
                    "Trace a request without a credential through the routes.",
                    [noted(check)],
                ),
            (_, None, Transport::RemoteHttp) => grading.fail(
                High,
                "It would serve a network, and no authentication was found.",
                [at(&http.place, "serves over HTTP")],
            ),
            (Some(check), authentication, _) if http.bind.is_some() && authentication.is_some() => grading.pass(
                format!("It binds {} and {}.", http.bind.as_deref().unwrap_or_default(), check.note),
                [noted(check)],
            ),
            (Some(check), None, _) if http.bind.is_some() => grading.concern(
                Low,
                format!("It {}, but any program on the machine may call it.", check.note),
                [noted(check)],
            ),
            _ => grading.unknown(
                "The address that it binds is set at run time.",
                "Find the address and the checks that your launch gives it.",
                [at(&http.place, "serves over HTTP")],
            ),
        }
    }
    if of(TransportKind::Http).next().is_none() {
        grading.unknown(
            "No HTTP transport was found in the code.",
            "Review the gateway or bridge that serves it over HTTP.",
            [],
        );
    }
    grading
}

pub fn authorization(case: &Case<'_>) -> Grading {
    let (mut grading, analysis) = (Grading::default(), case.analysis);
    let broken = || case.argument_flows().filter(|it| it.is_serious_flaw() && it.breaks_boundary);
    grading.fail(
        High,
        format!("A limit that the server means to keep does not hold in {}.", tools_of(broken())),
        broken().map(shown),
    );
    let injected = || case.argument_flows().filter(|it| it.is_serious_flaw() && !it.breaks_boundary);
    if injected().next().is_some() {
        let reason =
            format!("Through the flaws in {}, a caller may do more than the tools offer.", tools_of(injected()));
        grading.concern(Medium, reason, injected().map(shown));
    }
    grading.needs_all_code(analysis, "what each tool may reach");
    if case.transport == Transport::RemoteHttp {
        grading.unknown(
            "Whether one user of a shared server can reach another's data is not analysed.",
            "Trace a caller's identity from the transport to each tool.",
            [],
        );
    }
    let powers = || case.argument_flows().filter(|it| it.kind == FlowKind::Capability);
    let reason =
        format!("By design it {}, with all the rights of its process.", some(powers().map(|it| it.class.power())));
    grading.concern(Low, reason, powers().map(shown));
    let keys = || analysis.variables.iter().filter(|it| it.is_secret && !it.sent_to.is_empty());
    let reason = format!("Each call has all the rights of {}.", some(keys().map(|it| it.label())));
    grading.concern(Low, reason, keys().map(|it| at(&it.place, &format!("reads {}", it.label()))));
    let reason =
        format!("It hands arguments to {}, whose own limits apply.", some(analysis.handoffs.iter().map(|it| &it.note)));
    grading.concern(Low, reason, analysis.handoffs.iter().map(noted));
    let reason = "No tool lets a caller choose a command, a query, a host or a file outside the server's own limits.";
    grading.pass(reason, guards_and_handlers(analysis, "every handler was followed"));
    grading
}

pub fn inputs(case: &Case<'_>) -> Grading {
    let (mut grading, analysis) = (Grading::default(), case.analysis);
    let flaws = || case.argument_flows().filter(|it| it.is_serious_flaw());
    grading.fail(
        High,
        format!("It has {} in {}.", some(flaws().map(|it| it.class.label())), tools_of(flaws())),
        flaws().map(shown),
    );
    grading.needs_all_code(analysis, "what it does with arguments");
    if let Some(call) = analysis.calls.iter().find(|it| it.kind == CallKind::Process && it.is_untraced()) {
        grading.unknown(
            "It starts a command whose origin was not traced.",
            "Find where that command comes from.",
            [at(&call.place, "starts it")],
        );
    }
    if !analysis.handoffs.is_empty() {
        let libraries = some(analysis.handoffs.iter().map(|it| &it.note));
        let step = format!("Check that no argument becomes a command, path, host or query inside {libraries}.");
        grading.unknown(
            format!("Arguments are handed to {libraries}, whose use of them is not known."),
            step,
            analysis.handoffs.iter().map(noted),
        );
    }
    let powers = || case.argument_flows().filter(|it| it.kind == FlowKind::Capability);
    let runs_anything = powers().any(|it| matches!(it.class, FlowClass::CommandInjection | FlowClass::CodeInjection));
    let reason = format!("By design it {} ({}).", some(powers().map(|it| it.class.power())), tools_of(powers()));
    grading.concern(if runs_anything { Medium } else { Low }, reason, powers().map(shown));
    let slight = || case.argument_flows().filter(|it| it.kind == FlowKind::Flaw && it.severity == Severity::Note);
    grading.concern(
        Low,
        format!("An argument of {} is guarded only in part.", tools_of(slight())),
        slight().map(shown),
    );
    let reach = if analysis.guarded.is_empty() { "none reaches a sink" } else { "each that reaches a sink is guarded" };
    let reason =
        format!("The arguments of {} were followed, and {reach}.", counted(analysis.distinct_tools().count(), "tool"));
    grading.pass(reason, guards_and_handlers(analysis, "every argument was followed"));
    grading
}

pub fn tool_trust(case: &Case<'_>) -> Grading {
    const STEERING: [&str; 6] =
        ["always use", "always call", "prefer this", "even if you", "even when you", "instead of web search"];
    let (mut grading, analysis) = (Grading::default(), case.analysis);
    for finding in case.findings_of(&["TL-1"]) {
        let severity = if finding.severity == Severity::Critical { Critical } else { High };
        grading.fail(severity, format!("Its text {}.", finding.title), [found(analysis, finding)]);
    }
    let own_tools: Vec<_> = analysis.tools.iter().map(|tool| tool.name.to_lowercase()).collect();
    for tool in &analysis.results {
        let texts = tool.definition.as_array().into_iter().flatten().filter_map(|text| text.as_str());
        // A tool's texts are mostly spellings of one another.
        let mut seen = std::collections::HashSet::new();
        let mut orders =
            texts.flat_map(|text| instructions_among(text, None, &own_tools, |it| seen.insert(it.to_vec())));
        if let Some(order) = orders.next() {
            let reason = format!("A result of `{}` gives the model a harmful order.", tool.name);
            grading.fail(High, reason, [at(&tool.place, &format!("returns {}", quoted(&order.quote)))]);
        }
    }
    if let Some(gap) = analysis.tool_gaps.first().or(analysis.text_gaps.first()) {
        let step = "Save the running server's tools/list result, and pass it to `mcpassay check`.";
        grading.unknown(format!("Not all the text that a model gets is in the source: {gap}."), step, []);
    }
    if let Some(text) =
        analysis.instructions.as_ref().filter(|text| STEERING.iter().any(|it| text.to_lowercase().contains(it)))
    {
        let quote = quoted(text);
        grading.concern(
            Low,
            "Its instructions urge the model to choose it broadly.",
            followed(analysis, &quote).into_iter().take(1),
        );
    }
    let reason = "No description, schema, instruction or fixed text of a result gives the model a harmful order. The data that tools return was not seen.";
    grading.pass(reason, followed(analysis, "the definitions were read"));
    grading
}

pub fn credentials(case: &Case<'_>) -> Grading {
    let (mut grading, analysis) = (Grading::default(), case.analysis);
    for finding in case.findings_of(&["SR-2"]) {
        let (reason, evidence) = (format!("In its code {}.", finding.message), [found(analysis, finding)]);
        if finding.severity >= Severity::High {
            grading.fail(High, reason, evidence)
        } else {
            grading.concern(Medium, reason, evidence)
        }
    }
    grading.needs_all_code(analysis, "what it does with secrets");
    let secrets = || analysis.variables.iter().filter(|it| it.is_secret);
    let is_traced = |sent: &mcpassay_model::source::Remark| sent.note != mcpassay_model::source::UNKNOWN_HOST;
    let lost = || secrets().filter(|it| it.name != "*" && (it.sent_to.is_empty() || !it.sent_to.iter().all(is_traced)));
    if lost().next().is_some() {
        let names = some(lost().map(|it| it.label()));
        grading.unknown(
            format!("Where {names} ends up was not established."),
            format!("Follow {names} from where it is read."),
            lost().map(|it| at(&it.place, "is read here")),
        );
    }
    let uses = || secrets().flat_map(|it| it.sent_to.iter().map(move |sent| (it, sent)));
    let reason =
        format!("{} goes only to {}.", some(secrets().map(|it| it.label())), some(uses().map(|(_, sent)| &sent.note)));
    grading.pass(reason, uses().map(|(it, sent)| at(&sent.place, &format!("{} goes to {}", it.label(), sent.note))));
    if secrets().next().is_none() {
        grading.pass(
            "It reads no secret from its environment, and none is written into it.",
            followed(analysis, "no secret is read"),
        );
    }
    grading
}
