use mcpassay_model::Severity::{High, Medium};
use mcpassay_model::source::{Flow, FlowClass, FlowKind, Followed, NoSource, Remark, Tie};
use mcpassay_model::text::and_list;
use mcpassay_model::{Lookup, Trail};

use crate::check::{Check, Owasp, Purpose, Read, Rule, ServerFacts, Verdict, check, rules};
use crate::review::{leads, sinks};

pub static CHECK: Check = check! {
    id: "source.flows",
    title: "Argument flows",
    explanation: "Follows each argument of each tool, prompt and resource through the server's code to a \
        shell, a program's arguments, a path, a URL's host, a query or an evaluator. A model chooses those arguments, and \
        any text that it reads can steer it. A flow is a capability where it is the tool's declared purpose, a flaw \
        where it is shown on default settings, and otherwise a lead, which is advice. It also finds HTTP listeners that \
        others can reach. Each sink is one finding, which names the tools that reach it.",
    limits: "JavaScript, TypeScript, Python and Go only, and only into the dependencies that hold the server: an argument \
        that goes to an unknown library is a lead. Symbolic links are not followed. A flaw is reported at the severity that its guards leave \
        it, which may be below its rule's.",
    applies_to: super::READABLE,
    cwe: Some(74),
    owasp: Some(Owasp::COMMANDS),
};

rules! {
    CLEAN = note("SR-1.0", "no argument reaches a sink unguarded");
    COMMAND = danger("SR-1.1", High, "command injection", "Start the program with a list of arguments and no shell.");
    ARGUMENT = danger("SR-1.2", High, "argument injection", "Refuse a value that starts with a dash or put `--` before it, and never split a caller's text into words.");
    PATH = danger("SR-1.3", High, "path traversal", "Resolve the path, then test that it is the root or starts with the root and a separator.");
    REQUEST = danger("SR-1.4", High, "request forgery", "Parse the URL and compare its host with a list, or resolve the host and refuse private addresses.");
    QUERY = danger("SR-1.5", High, "query injection", "Pass values as parameters, quote identifiers with the driver, and enforce reading in the database.");
    CODE = danger("SR-1.6", High, "code injection", "Parse the text and do not evaluate it, or pass it to the code as data.");
    TRANSPORT = danger("SR-1.7", Medium, "exposed transport", "Bind to loopback, check the Host and Origin headers, and demand a credential anywhere else.");
    CAPABILITY = note("SR-1.8", "a tool's declared purpose gives its caller a power");
    LEAD = advice("SR-1.9", Medium, "a lead: something that may be a flaw", "Read the code along its steps, to settle whether it is one.");
    FOLLOWED = note("SR-4.1", "its server's code is in dependencies, which were read with it");
    PROXY = note("SR-4.2", "it is a proxy for a hosted server, whose code was not seen");
    BUILT = note("SR-4.3", "it is a compiled program or an image, whose source was read from a repository");
}

pub const LEAD_RULE: &Rule = &LEAD;

pub fn rule_of(flow: &Flow) -> &'static Rule {
    match flow.class {
        _ if flow.kind == FlowKind::Capability => &CAPABILITY,
        _ if flow.kind == FlowKind::Lead => &LEAD,
        FlowClass::CommandInjection => &COMMAND,
        FlowClass::ArgumentInjection => &ARGUMENT,
        FlowClass::PathTraversal => &PATH,
        FlowClass::Ssrf => &REQUEST,
        FlowClass::SqlInjection => &QUERY,
        FlowClass::CodeInjection => &CODE,
        FlowClass::ExposedTransport => &TRANSPORT,
    }
}

/// What settles a lead, or mends a flaw.
pub fn remedy_of(flow: &Flow) -> &str {
    flow.settle.as_deref().unwrap_or(rule_of(flow).remedy)
}

fn judge(subject: &ServerFacts<'_>, verdict: &mut Verdict<'_>) {
    let sources = verdict.sources(subject);
    // Only a package's code has receipts. An approval says nothing of an archive that was asked for and not read.
    if subject.purpose == Purpose::Approval && subject.records.is_online {
        let fetched = subject.server.code.iter().filter(|code| !code.receipts.is_empty());
        fetched.filter_map(Lookup::failure).for_each(|reason| verdict.leave_open(reason.to_owned(), true));
        let unfollowed = sources.clone().flat_map(|(source, _)| &source.unfollowed);
        unfollowed.for_each(|dependency| verdict.leave_open(dependency.gap.clone(), true));
        // An image whose registry does not answer names no source.
        let is_image = subject.server.own_image().is_some();
        let builds = sources.clone().filter_map(|(source, _)| source.built.as_ref());
        builds
            .filter(|it| it.cause == Some(NoSource::Unavailable) && (it.tie != Tie::None || !is_image))
            .for_each(|it| verdict.leave_open(it.sentence(), true));
    }
    // A package that is installed beside the server has no tools to find.
    let has_server = sources.clone().any(|(source, _)| source.why_no_server().is_none());
    for read @ (source, _) in sources.clone() {
        judge_source(read, verdict);
        let gaps = source.analysis.tool_gaps.iter().filter(|_| !has_server || source.why_no_server().is_none());
        let told = source.built.as_ref().and_then(|built| built.gap.as_ref());
        gaps.filter(|gap| Some(*gap) != told).for_each(|gap| verdict.cannot_tell(gap.clone()));
        source.analysis.flow_gaps.iter().for_each(|gap| verdict.cannot_tell(gap.located()));
    }
    verdict.otherwise(&CLEAN, subject.server.region);
    for read @ (source, receipts) in sources {
        if !source.followed.is_empty() {
            let releases = and_list(&Vec::from_iter(source.followed.iter().map(Followed::release)));
            verdict.raise(&FOLLOWED, subject.server.region, format!("it was read with {releases}")).citing(receipts);
        }
        if let Some(built) = source.built.as_ref().filter(|_| source.is_of_repository()) {
            verdict.raise(&BUILT, subject.server.region, built.sentence()).citing(&built.receipts);
        }
        if let Some(proxy) = &source.analysis.proxy {
            verdict.raise_in(read, &PROXY, &proxy.place, proxy.sentence());
        }
    }
}

fn judge_source(read: Read<'_>, verdict: &mut Verdict<'_>) {
    const MOST_TRAILS: usize = 10;
    let (source, analysis) = (read.0, &read.0.analysis);
    let trail = |flow: &&Flow| {
        let steps = flow.steps.iter().map(|step| Remark { note: step.note.clone(), place: source.locate(&step.place) });
        Trail { summary: flow.sentence(), steps: steps.collect() }
    };
    for sink in sinks::of(analysis) {
        let flow = sink.first;
        let finding = verdict.raise_in(read, rule_of(flow), &flow.place, sink.sentence()).about(sink.subject());
        finding.based_on([&flow.sink]).remedy(remedy_of(flow).to_owned());
        finding.tool.clone_from(&flow.tool);
        finding.trails = sink.flows.iter().filter(|it| !it.steps.is_empty()).take(MOST_TRAILS).map(trail).collect();
        if flow.kind == FlowKind::Lead {
            finding.message = sinks::titled(flow, &finding.message).into();
        } else {
            finding.severity = flow.severity;
        }
    }
    for lead in leads::of(analysis) {
        let finding = verdict.raise_in(read, &LEAD, &lead.place, lead.message);
        finding.about(lead.subject).based_on([&lead.place.file]).remedy(lead.settle);
    }
}
