//! The categories. A server is in those whose words it uses most; a word in its name or title counts three times.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::search::stem;

pub const MOST_CATEGORIES: usize = 3;
const HEADING_WEIGHT: usize = 3;
pub const OTHER: &str = "other";

#[rustfmt::skip]
pub const CATEGORIES: [(&str, &str); 18] = [
    ("databases", "database db sql postgres postgresql mysql sqlite mongodb redis supabase clickhouse snowflake bigquery \
        duckdb neo4j elasticsearch oracle warehouse dbt"),
    ("developer-tools", "git github gitlab code codebase coding debug debugging lint compiler ide sdk test testing npm \
        repository refactor developer openapi graphql xcode android ios typescript python java rust react terminal \
        shell dependency framework component"),
    ("cloud", "aws azure gcp kubernetes k8s docker terraform deploy deployment cloudflare serverless devops hosting dns \
        ssh infrastructure cloud linux network"),
    ("monitoring", "monitoring monitor observability logs metrics traces sentry datadog grafana prometheus incident \
        uptime alert telemetry"),
    ("security", "security vulnerability vulnerabilities cve malware threat pentest phishing secrets firewall scanner \
        audit identity trust encryption password fraud guardrail"),
    ("web", "browser playwright puppeteer scrape scraping scraper crawl crawler screenshot website seo web chrome url \
        webpage wordpress"),
    ("knowledge", "memory knowledge rag embeddings vector documentation docs wikipedia obsidian notes semantic news \
        wiki retrieval book translation dictionary"),
    ("files", "file filesystem pdf excel spreadsheet docx csv dropbox ocr document markdown storage sheets"),
    ("communication", "email gmail mail slack discord telegram whatsapp sms messaging message twitter linkedin reddit \
        social chat notification phone"),
    ("productivity", "calendar task todo jira notion asana trello confluence meeting scheduling project kanban reminder \
        ticket planning forms timezone"),
    ("finance", "finance financial payment stripe invoice accounting stock trading bank banking tax currency market \
        portfolio investment billing insurance loan economic forex"),
    ("crypto", "crypto cryptocurrency blockchain bitcoin ethereum solana defi wallet nft onchain web3 evm usdc dex x402"),
    ("business", "crm sales marketing ecommerce commerce shopify hubspot salesforce ads leads shopping business company \
        customer job hiring analytics brand erp inventory shipping"),
    ("media", "image video audio music speech figma design youtube 3d game photo voice diagram chart podcast spotify \
        movie icon sports"),
    ("law-and-government", "law legal legislation regulation compliance court government statute gdpr federal census \
        patent parliament"),
    ("science-and-health", "research science scientific arxiv pubmed medical health clinical drug math statistics paper \
        academic fitness nutrition biology chemistry"),
    ("places-and-travel", "weather maps travel flight geocoding hotel transit restaurant location estate city vehicle"),
    ("ai-and-agents", "prompt orchestration reasoning thinking inference ollama gemini openai huggingface multiagent \
        workflow skill gateway"),
];

static BY_WORD: LazyLock<HashMap<String, usize>> = LazyLock::new(|| {
    let of = |(at, (_, words)): (usize, &(&str, &'static str))| words.split(' ').map(move |word| (stem(word), at));
    CATEGORIES.iter().enumerate().flat_map(of).collect()
});

pub fn of(heading: &[String], description: &[String]) -> Vec<&'static str> {
    let mut points = [0; CATEGORIES.len()];
    for (words, weight) in [(heading, HEADING_WEIGHT), (description, 1)] {
        words.iter().filter_map(|word| BY_WORD.get(&stem(word))).for_each(|at| points[*at] += weight);
    }
    let best = points.iter().copied().max().unwrap_or_default();
    let mut found: Vec<_> = points.into_iter().zip(CATEGORIES).filter(|(points, _)| points * 2 > best).collect();
    found.sort_by_key(|(points, _)| std::cmp::Reverse(*points));
    let names: Vec<_> = found.into_iter().take(MOST_CATEGORIES).map(|(_, (name, _))| name).collect();
    if names.is_empty() { vec![OTHER] } else { names }
}
