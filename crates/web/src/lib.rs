//! The catalog in front of its users: pages, the API, badges, the playground and the MCP server. It holds no rule.

mod api;
mod assets;
mod guard;
mod listener;
pub mod mcp;
mod metrics;
mod pages;
mod playground;
mod problem;
mod site;
mod standings;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::get;
use tower_http::compression::{CompressionLayer, CompressionLevel};

pub use api::registry::{Approval, keep_approved};
pub use listener::serve;
pub use site::{Options, Site};

const MAX_BODY_BYTES: usize = 256 << 10;

fn router(site: Arc<Site>) -> Router {
    Router::new()
        .merge(pages::routes())
        .merge(api::routes())
        .merge(assets::routes())
        .merge(playground::routes())
        .route("/healthz", get(metrics::health))
        .route("/metrics", get(metrics::show))
        .route_service("/mcp", mcp::service(site.catalog.clone(), site.options.show_findings))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(axum::middleware::from_fn_with_state(site.clone(), guard::around))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .with_state(site)
}
