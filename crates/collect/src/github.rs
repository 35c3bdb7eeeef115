//! GitHub: REST without a token, and batched GraphQL with one.

use futures::future::{join, join_all};
use mcpassay_model::Lookup;
use mcpassay_model::records::{Repository, RepositoryRecord};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Collector;
use crate::gateway::{Request, Trail};
use crate::services::below;

pub const SERVICE: &str = "GitHub";
/// How many repositories one request asks about, with a token.
pub const BATCH: usize = 50;
const FIELDS: &str = "databaseId nameWithOwner isPrivate isArchived pushedAt stargazerCount forkCount licenseInfo { key } securityPolicyUrl";

/// Why a repository that exists cannot be read. Asking again will not help.
pub const BLOCKED: &str = "GitHub: the repository is blocked for legal reasons";

/// A repository to look up. Its security policy costs up to six requests and its contributors one, so each is read
/// only where it is needed.
pub struct Ask {
    pub repository: Repository,
    pub with_policy: bool,
    pub with_contributors: bool,
}

/// The same fields under REST's names and GraphQL's.
#[derive(Deserialize)]
struct Basics {
    #[serde(alias = "databaseId")]
    id: u64,
    #[serde(alias = "nameWithOwner")]
    full_name: String,
    #[serde(default, alias = "isPrivate")]
    private: bool,
    #[serde(alias = "isArchived")]
    archived: bool,
    #[serde(alias = "pushedAt")]
    pushed_at: Option<jiff::Timestamp>,
    #[serde(alias = "stargazerCount")]
    stargazers_count: u64,
    #[serde(alias = "forkCount")]
    forks_count: Option<u64>,
    #[serde(default, alias = "licenseInfo")]
    license: Value,
    #[serde(rename = "securityPolicyUrl")]
    security_policy_url: Option<String>,
}

#[derive(Deserialize)]
struct Item {
    name: String,
    #[serde(rename = "type")]
    kind: String,
}

impl Collector<'_> {
    pub async fn repositories(&self, asks: &[Ask]) -> Vec<Lookup<RepositoryRecord>> {
        let basics: Vec<Lookup<Basics>> = if self.services.github_graphql {
            join_all(asks.chunks(BATCH).map(|batch| self.by_graphql(batch))).await.into_iter().flatten().collect()
        } else {
            join_all(asks.iter().map(|ask| self.by_rest(&ask.repository))).await
        };
        join_all(asks.iter().zip(basics).map(|(ask, basics)| self.complete(ask, basics))).await
    }

    pub(crate) fn github_url(&self, repository: &str, more: &[&str]) -> url::Url {
        below(&self.services.github, ["repos"].into_iter().chain(repository.split('/')).chain(more.iter().copied()))
    }

    /// GitHub's JSON, or nothing for its own 404. A renamed repository answers with a redirect, which is followed.
    pub(crate) async fn rest<T: serde::de::DeserializeOwned>(
        trail: &Trail<'_>,
        url: url::Url,
    ) -> Result<Option<T>, String> {
        let reply = trail.send(&Request::trusted(SERVICE, url).accepting("application/vnd.github+json")).await?;
        match reply.status {
            _ if reply.is_own_404("message") => Ok(None),
            401 => Err(format!("{SERVICE}: GITHUB_TOKEN was refused")),
            451 => Err(BLOCKED.to_owned()),
            403 if String::from_utf8_lossy(reply.body()).contains("access blocked") => Err(BLOCKED.to_owned()),
            _ => reply.json().map(Some),
        }
    }

    async fn by_rest(&self, repository: &Repository) -> Lookup<Basics> {
        let trail = self.gateway.trail();
        trail.conclude(Self::rest(&trail, self.github_url(&repository.path, &[])).await)
    }

    async fn by_graphql(&self, batch: &[Ask]) -> Vec<Lookup<Basics>> {
        let alias = |(at, ask): (usize, &Ask)| {
            let (owner, name) = ask.repository.path.split_once('/').unwrap_or_default();
            format!("r{at}: repository(owner: {}, name: {}) {{ {FIELDS} }}", json!(owner), json!(name))
        };
        let query = format!("query {{ {} }}", batch.iter().enumerate().map(alias).collect::<Vec<_>>().join(" "));
        // GitHub Enterprise has REST at /api/v3 and GraphQL at /api/graphql.
        let mut base = self.services.github.clone();
        base.set_path(self.services.github.path().trim_end_matches('/').trim_end_matches("/v3"));
        let trail = self.gateway.trail();
        let reply =
            trail.send(&Request::trusted(SERVICE, below(&base, ["graphql"])).posting(&json!({"query": query}))).await;
        let receipts = trail.conclude::<()>(Ok(None)).receipts;
        let body = reply.as_ref().map_err(String::clone).and_then(|reply| match reply.status {
            401 => Err(format!("{SERVICE}: GITHUB_TOKEN was refused")),
            _ => reply.json::<Value>(),
        });
        // A missing repository, and a spent quota too, come as errors inside a 200.
        let read = |key: String| {
            let body = body.as_ref().map_err(String::clone)?;
            let has_error = |kind: &str, is_own: bool| {
                body["errors"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .any(|error| error["type"] == kind && (!is_own || error["path"] == json!([key])))
            };
            match Basics::deserialize(&body["data"][&key]) {
                Ok(basics) => Ok(Some(basics)),
                Err(_) if has_error("NOT_FOUND", true) => Ok(None),
                Err(_) if has_error("FORBIDDEN", true) => Err(BLOCKED.to_owned()),
                Err(_) => {
                    let nonsense = reply.as_ref().map_err(String::clone)?.nonsense();
                    Err(if has_error("RATE_LIMITED", false) {
                        format!("{SERVICE}: rate limit reached")
                    } else {
                        nonsense
                    })
                }
            }
        };
        (0..batch.len())
            .map(|at| Lookup { receipts: receipts.clone(), ..trail.conclude(read(format!("r{at}"))) })
            .collect()
    }

    async fn complete(&self, ask: &Ask, basics: Lookup<Basics>) -> Lookup<RepositoryRecord> {
        let (trail, receipts) = (self.gateway.trail(), basics.receipts.clone());
        let read = async {
            // A token may show a private repository, which is no public record.
            let Some(basics) = trail.adopt(basics)?.filter(|basics| !basics.private) else { return Ok(None) };
            let policy = async {
                let trail = self.gateway.trail();
                match (self.services.github_graphql, ask.with_policy) {
                    (true, _) => Lookup { receipts, ..trail.conclude(Ok(basics.security_policy_url.clone())) },
                    (false, true) => trail.conclude(self.security_policy(&trail, &basics.full_name).await),
                    (false, false) => Lookup::unknown("its security policy was not read"),
                }
            };
            let contributors = async {
                match ask.with_contributors {
                    true => self.has_several_contributors(&basics.full_name).await,
                    false => Lookup::unknown("its contributors were not read"),
                }
            };
            let (security_policy, has_several_contributors) = join(policy, contributors).await;
            Ok(Some(RepositoryRecord {
                id: basics.id,
                full_name: basics.full_name,
                is_archived: basics.archived,
                pushed_at: basics.pushed_at,
                stars: basics.stargazers_count,
                forks: basics.forks_count,
                has_licence: !basics.license.is_null(),
                has_several_contributors,
                security_policy,
            }))
        };
        trail.conclude(read.await)
    }

    async fn has_several_contributors(&self, repository: &str) -> Lookup<bool> {
        let mut url = self.github_url(repository, &["contributors"]);
        url.set_query(Some("per_page=2&anon=1"));
        let trail = self.gateway.trail();
        let read = async {
            let reply = trail.send(&Request::trusted(SERVICE, url)).await?;
            Ok(Some(match reply.status {
                204 => false,
                403 if String::from_utf8_lossy(reply.body()).contains("too large") => true,
                _ => reply.json::<Vec<Value>>()?.len() > 1,
            }))
        };
        trail.conclude(read.await)
    }

    /// Looks in the root, `.github` and `docs`, and then in the same places of the owner's `.github` repository.
    async fn security_policy(&self, trail: &Trail<'_>, repository: &str) -> Result<Option<String>, String> {
        let is_policy = |item: &&Item| item.kind != "dir" && item.name.eq_ignore_ascii_case("SECURITY.md");
        let inherited = format!("{}/.github", repository.split('/').next().unwrap_or_default());
        for repository in [repository, &inherited] {
            let top: Vec<Item> =
                Self::rest(trail, self.github_url(repository, &["contents"])).await?.unwrap_or_default();
            if let Some(file) = top.iter().find(is_policy) {
                return Ok(Some(format!("{repository}/{}", file.name)));
            }
            for folder in [".github", "docs"]
                .into_iter()
                .filter(|folder| top.iter().any(|item| item.name == *folder && item.kind == "dir"))
            {
                let inside: Vec<Item> =
                    Self::rest(trail, self.github_url(repository, &["contents", folder])).await?.unwrap_or_default();
                if let Some(file) = inside.iter().find(is_policy) {
                    return Ok(Some(format!("{repository}/{folder}/{}", file.name)));
                }
            }
        }
        Ok(None)
    }
}
