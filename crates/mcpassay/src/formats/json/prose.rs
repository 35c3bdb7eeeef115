//! Which texts of a JSON report are in our words, and so may differ between releases that judge alike.

use mcpassay_checks::review::conclusion::Terms;
use mcpassay_model::lists::items;
use mcpassay_model::text::listed;
use serde_json::Value;

/// The members that hold sentences of ours, or a hash of one. A test holds every text in the schemas against this.
pub const SENTENCES: &str = "message remediation reason title remedy incomplete failure failures text settle next_step \
    obstacles precautions set_up limitations detail seal policy data destination purpose control credit out_of_scope \
    runs what gaps label";
/// The members that hold a server's own words, whatever their members are called.
pub const SERVED: &str = "tools prompts resources resourceTemplates skills server_info";

/// Blanks our sentences, and keeps their number. What a server said or a person typed stays.
pub fn blank(report: &mut Value, terms: &Terms) {
    // A release's own launch is a command.
    let is_launch_ours = terms.launch.is_none() && report["target"]["kind"] != "release";
    let (deployment, data_scope) = (terms.deployment.is_none(), terms.data_scope.is_none());
    for (name, is_ours) in [("deployment", deployment), ("launch", is_launch_ours), ("data_scope", data_scope)] {
        report.pointer_mut(&format!("/target/{name}")).filter(|_| is_ours).map(Value::take);
    }
    let grades = items(&report["judgments"]).zip(items(&report["evaluation"]["checks"]));
    let reviewers: Vec<Value> = grades.filter(|it| it.0["by"] == "reviewer").map(|it| it.1["reason"].clone()).collect();
    blank_members(report, false);
    if let Value::Object(members) = report {
        members.insert("reviewers_reasons".into(), reviewers.into());
    }
}

fn blank_members(value: &mut Value, is_ours: bool) {
    let is_exception = |key: &str, it: &Value| key == "accepted" && it["policy"] != crate::report::BASELINE;
    match value {
        Value::String(text) if is_ours => text.clear(),
        Value::Array(items) => items.iter_mut().for_each(|item| blank_members(item, is_ours)),
        Value::Object(members) => {
            let own = members.iter_mut().filter(|(key, it)| !listed(SERVED, key) && !is_exception(key, it));
            own.for_each(|(key, it)| blank_members(it, listed(SENTENCES, key)));
        }
        _ => {}
    }
}
