//! The files that are part of the binary.

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

use crate::Site;

const FILES: [(&str, &str, &str); 4] = [
    ("/assets/site.css", "text/css; charset=utf-8", include_str!("../assets/site.css")),
    ("/assets/copy.js", "text/javascript; charset=utf-8", include_str!("../assets/copy.js")),
    ("/assets/playground.js", "text/javascript; charset=utf-8", include_str!("../assets/playground.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

pub fn routes() -> Router<Arc<Site>> {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, text)| {
        router.route(path, get(async move || ([("content-type", kind), ("cache-control", "max-age=600")], text)))
    })
}
