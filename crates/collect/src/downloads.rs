//! Last month's download counts, from ecosyste.ms (CC BY-SA 4.0).

use mcpassay_model::{Ecosystem, Lookup, normalize_pypi_name};
use serde_json::Value;

use crate::Collector;
use crate::gateway::Request;
use crate::services::below;

pub const SERVICE: &str = "ecosyste.ms";

impl Collector<'_> {
    pub(crate) async fn downloads(&self, ecosystem: Ecosystem, name: &str) -> Lookup<u64> {
        let mut url = below(&self.services.downloads, ["api", "v1", "packages", "lookup"]);
        url.query_pairs_mut().append_pair("purl", &format!("pkg:{}/{name}", ecosystem.prefix()));
        let trail = self.gateway.trail();
        let read = async {
            let items: Vec<Value> = trail.send(&Request::trusted(SERVICE, url)).await?.json()?;
            let is_named = |written: &str| {
                written == name || (ecosystem == Ecosystem::PyPi && normalize_pypi_name(written) == name)
            };
            let own = items
                .iter()
                .filter(|item| item["name"].as_str().is_some_and(is_named) && item["registry"]["default"] != false);
            // Neither an empty list nor a null count means zero.
            let count = own
                .filter(|item| item["downloads_period"].as_str().is_none_or(|period| period == "last-month"))
                .find_map(|item| item["downloads"].as_u64());
            count.map(Some).ok_or_else(|| format!("{SERVICE} has no count for it"))
        };
        trail.conclude(read.await)
    }
}
