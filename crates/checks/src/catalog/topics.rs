//! The categories. A server is in those whose words it uses most; a word in its name or title counts three times.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::search::stem;

pub const MOST_CATEGORIES: usize = 3;
const HEADING_WEIGHT: usize = 3;
pub const OTHER: &str = "other";

pub const CATEGORIES: [(&str, &str); 16] = [
    (
        "databases",
        "database sql postgres postgresql mysql sqlite mongodb redis supabase clickhouse snowflake bigquery duckdb neo4j",
    ),
    (
        "developer-tools",
        "git github gitlab code codebase debug debugging lint compiler ide sdk testing npm repository refactor",
    ),
    (
        "cloud",
        "aws azure gcp kubernetes docker terraform deploy deployment cloudflare serverless devops hosting dns ssh",
    ),
    ("monitoring", "monitoring observability logs metrics traces sentry datadog grafana prometheus incident uptime"),
    ("security", "security vulnerability vulnerabilities cve malware threat pentest phishing oauth secrets firewall"),
    ("web", "browser playwright puppeteer scrape scraping scraper crawl crawler screenshot website seo"),
    ("knowledge", "memory knowledge rag embeddings vector documentation docs wikipedia obsidian notes"),
    ("files", "file filesystem pdf excel spreadsheet docx csv dropbox ocr"),
    ("communication", "email gmail slack discord telegram whatsapp sms messaging twitter linkedin reddit"),
    ("productivity", "calendar task todo jira notion asana trello confluence meeting scheduling"),
    ("finance", "finance financial payment stripe invoice accounting stock trading bank banking tax currency"),
    ("crypto", "crypto blockchain bitcoin ethereum solana defi wallet nft onchain web3"),
    ("business", "crm sales marketing ecommerce shopify hubspot salesforce ads leads shopping"),
    ("media", "image video audio music speech figma design youtube 3d game"),
    ("law-and-government", "law legal legislation regulation compliance court government statute gdpr"),
    ("science-and-places", "research science arxiv pubmed medical health weather maps travel flight geocoding"),
];

static BY_WORD: LazyLock<HashMap<String, usize>> = LazyLock::new(|| {
    let of = |(at, (_, words)): (usize, &(&str, &'static str))| words.split(' ').map(move |word| (stem(word), at));
    CATEGORIES.iter().enumerate().flat_map(of).collect()
});

pub fn of(heading: &[String], description: &[String]) -> Vec<&'static str> {
    let mut points = [0; CATEGORIES.len()];
    for (words, weight) in [(heading, HEADING_WEIGHT), (description, 1)] {
        words.iter().filter_map(|word| BY_WORD.get(word)).for_each(|at| points[*at] += weight);
    }
    let best = points.iter().copied().max().unwrap_or_default();
    let mut found: Vec<_> = points.into_iter().zip(CATEGORIES).filter(|(points, _)| points * 2 > best).collect();
    found.sort_by_key(|(points, _)| std::cmp::Reverse(*points));
    let names: Vec<_> = found.into_iter().take(MOST_CATEGORIES).map(|(_, (name, _))| name).collect();
    if names.is_empty() { vec![OTHER] } else { names }
}
