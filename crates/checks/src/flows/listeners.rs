//! Who can call a server over HTTP.

use mcpassay_model::Severity::{High, Medium};
use mcpassay_model::reach::Strength::{Always, Configured, Unclear};
use mcpassay_model::reach::{Exposure, Listening, Unsettled};

pub const OPEN_ROUTE: Exposure = Exposure {
    severity: High,
    message: "serves MCP on a route that lacks the authentication of another",
    unsettled: None,
};

pub fn exposure(listening: &Listening) -> Option<Exposure> {
    let exposure = by_checks(listening)?;
    if !listening.has_either_address {
        return Some(exposure);
    }
    Some(Exposure { severity: Medium, unsettled: exposure.unsettled.or(Some(Unsettled::Address)), ..exposure })
}

fn by_checks(listening: &Listening) -> Option<Exposure> {
    let (is_open, has_cors) = (listening.is_on_every_interface, listening.has_open_cors);
    // An optional HTTP mode weighs less than one that is on by default.
    let severity = if listening.is_optional { Medium } else { High };
    // With wildcard CORS a page calls the server under its own name, so a test of Host does not stop it.
    let host_check = if has_cors { None } else { listening.host_check };
    let browser_check = host_check.into_iter().chain(listening.origin_check).min();
    let flaw = |severity, message| Some(Exposure { severity, message, unsettled: None });
    let lead = |unsettled, message| Some(Exposure { severity: Medium, message, unsettled: Some(unsettled) });
    match (listening.authentication, browser_check) {
        (Some(Always), _) => None,
        (Some(Unclear), _) if is_open => lead(
            Unsettled::Authentication,
            "listens on every interface, and whether it always authenticates was not established",
        ),
        (Some(Configured), _) if is_open => {
            flaw(severity, "listens on every interface, and authenticates only if that is configured")
        }
        (None, _) if is_open => flaw(severity, "listens on every interface, and no authentication was found"),
        (_, Some(Always)) => None,
        (_, Some(Unclear)) => lead(
            Unsettled::HostOrOrigin,
            "may be open to web pages, since its check of Host and Origin was not established",
        ),
        (Some(Configured), _) if has_cors => {
            flaw(severity, "lets any web page call it, and authenticates only if that is configured")
        }
        (None, _) if has_cors => flaw(severity, "lets any web page call it, and no authentication was found"),
        (Some(_), _) => lead(
            Unsettled::Authentication,
            "checks neither Host nor Origin, so it is open to DNS rebinding unless it authenticates",
        ),
        (None, _) => flaw(Medium, "checks neither Host nor Origin, so a web page can reach it by DNS rebinding"),
    }
}
