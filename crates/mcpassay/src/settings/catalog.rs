//! Where the catalog is, and the operator's settings for it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use mcpassay_catalog::{Config, Location, RATES};
use mcpassay_checks::catalog::Operator;
use mcpassay_checks::catalog::publishers::Vendor;
use mcpassay_collect::mcp_registry::FURTHER;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Settings, data_folder};
use crate::sources::Reader;

const USUAL_LEASE_SECONDS: u64 = 30;
const LONGEST_LEASE_SECONDS: u64 = 3600;

/// The `[catalog]` table of the user's own file.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Written {
    database: Option<String>,
    exclude: Vec<String>,
    do_not_probe: Vec<String>,
    registries: Vec<String>,
    vendors: Vec<Vendor>,
    #[schemars(extend("propertyNames" = {"enum": RATES.each_ref().map(|rate| rate.name)}))]
    requests_per_hour: BTreeMap<String, u64>,
    #[schemars(range(min = 1, max = LONGEST_LEASE_SECONDS))]
    lease_seconds: Option<u64>,
}

impl Settings {
    pub fn catalog_location(&self, flag: Option<&str>) -> Result<Location> {
        let machine = &self.machine;
        match flag.or(machine.variable("MCPASSAY_DATABASE_URL")).or(self.catalog.database.as_deref()) {
            Some(text) => Ok(Location::parse(text)?),
            None => Ok(Location::Sqlite(
                data_folder(machine).context("there is no home folder; give --database")?.join("catalog.db"),
            )),
        }
    }

    pub fn catalog_config(&self) -> Result<Config> {
        let (written, mut network) = (&self.catalog, self.network.clone());
        if let Some(odd) = written.requests_per_hour.keys().find(|name| RATES.iter().all(|rate| rate.name != *name)) {
            bail!(
                "`requests_per_hour` names `{odd}`; the services are {}",
                RATES.each_ref().map(|rate| rate.name).join(", ")
            );
        }
        if let Some(odd) =
            written.do_not_probe.iter().find(|host| host.contains(['/', '*']) || host.matches(':').count() == 1)
        {
            bail!("`do_not_probe` has `{odd}`; give a host alone, which covers its subdomains");
        }
        let lease = written.lease_seconds.unwrap_or(USUAL_LEASE_SECONDS);
        ensure!(
            (1..=LONGEST_LEASE_SECONDS).contains(&lease),
            "`lease_seconds` must be from 1 to {LONGEST_LEASE_SECONDS}"
        );
        let further = written
            .registries
            .iter()
            .map(|text| mcpassay_collect::registries::address(FURTHER, text, &mut network.credentials));
        let further_registries = further.collect::<Result<_, _>>()?;
        let clock = self.machine.variable("MCPASSAY_CLOCK").map(str::parse::<Timestamp>).transpose();
        let clock = clock.context("MCPASSAY_CLOCK must be a time such as 2027-01-31T12:00:00Z")?;
        let lower = |words: &[String]| words.iter().map(|word| word.to_ascii_lowercase()).collect();
        let vendor =
            |it: &Vendor| Vendor { brands: lower(&it.brands), domains: lower(&it.domains), github: lower(&it.github) };
        Ok(Config {
            services: self.services.clone(),
            cache_folder: self.cache_folder.clone(),
            operator: Operator {
                exclude: written.exclude.iter().map(|pattern| wildmatch::WildMatch::new(pattern)).collect(),
                do_not_probe: lower(&written.do_not_probe),
                allow_private: network.allow_private.clone(),
                vendors: written.vendors.iter().map(vendor).collect(),
            },
            network,
            further_registries,
            approved: Default::default(),
            rates: written.requests_per_hour.clone(),
            lease: Duration::from_secs(lease),
            skew: clock.map(|start| start.duration_since(Timestamp::now())).unwrap_or_default(),
            read_release: |collector, cache, package, version, with_builds| {
                let reader = Reader { cache, stops_at_programs: !with_builds, ..Reader::default() };
                Box::pin(reader.read_release(collector, package, version))
            },
            read_image: |collector, cache, image, record| {
                Box::pin(Reader { cache, ..Reader::default() }.read_image(collector, image, record))
            },
        })
    }
}
