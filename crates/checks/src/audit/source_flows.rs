use mcpassay_model::Severity::{High, Medium};
use mcpassay_model::source::{Flow, FlowClass, FlowKind};

use crate::check::{Check, Owasp, Rule, Subject, Verdict, rules};

pub static CHECK: Check = Check {
    id: "source.flows",
    title: "Argument flows",
    explanation: "With `review`: follows each argument of each tool, prompt and resource through the server's code to a \
        shell, a program's arguments, a path, a URL's host, a query or an evaluator. A model chooses those arguments, and \
        any text that it reads can steer it. A flow is a capability where it is the tool's declared purpose, and a flaw \
        otherwise. It also finds HTTP listeners that others can reach.",
    limits: "JavaScript, TypeScript and Python only, and not into dependencies. Text that one call stores and another \
        uses is not followed, nor are symbolic links or redirects. Purpose is read from names and descriptions. A flow \
        is reported at the severity that its guards leave it, which may be below its rule's.",
    example: None,
    applies_to: &[],
    cwe: Some(74),
    owasp: Some(Owasp::COMMANDS),
    online: false,
    rules: RULES,
    judge,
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
}

pub fn rule_of(flow: &Flow) -> &'static Rule {
    match flow.class {
        _ if flow.kind == FlowKind::Capability => &CAPABILITY,
        FlowClass::CommandInjection => &COMMAND,
        FlowClass::ArgumentInjection => &ARGUMENT,
        FlowClass::PathTraversal => &PATH,
        FlowClass::Ssrf => &REQUEST,
        FlowClass::SqlInjection => &QUERY,
        FlowClass::CodeInjection => &CODE,
        FlowClass::ExposedTransport => &TRANSPORT,
    }
}

fn judge(subject: &Subject<'_>, verdict: &mut Verdict<'_>) {
    let Some(analysis) = subject.analysis else { return };
    for flow in &analysis.flows {
        let about = [flow.tool.as_deref(), flow.argument.as_deref()].map(Option::unwrap_or_default).join(" ");
        verdict.raise_in(analysis, rule_of(flow), &flow.place, flow.sentence()).about(about.trim()).severity =
            flow.severity;
    }
    analysis.tool_gaps.iter().for_each(|gap| verdict.cannot_tell(gap.clone()));
    analysis.flow_gaps.iter().for_each(|gap| verdict.cannot_tell(gap.located()));
    verdict.otherwise(&CLEAN, subject.server.region);
}
