use mcpassay_model::ServerType;

use crate::check::{Check, Owasp};

pub static CHECK: Check = Check {
    id: "http.oauth",
    title: "Authentication",
    explanation: "How a public server authenticates its clients.",
    limits: "It needs a connection to the server, which this release never makes, so it is always reported as not checked.",
    example: None,
    applies_to: &[ServerType::PublicHttp],
    cwe: Some(306),
    owasp: Some(Owasp::AUTHENTICATION),
    online: true,
    rules: &[],
    judge: |_, verdict| verdict.cannot_tell("this release does not connect to servers"),
};
