//! Connections: how many, how slow, and an end that lets requests finish.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tower_layer::Layer;

use crate::Site;
use crate::guard::subscriber;

const MOST_CONNECTIONS: usize = 512;
/// Of one client that is not among the operator's proxies.
const MOST_OF_ONE: usize = 64;
const MAX_HEAD_BYTES: usize = 32 << 10;
/// For the head of a request, which also ends an idle connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(15);
/// No client keeps a connection longer by reading slowly.
const LONGEST_CONNECTION: Duration = Duration::from_secs(900);

/// Serves until the process is asked to stop.
pub async fn serve(listener: TcpListener, site: Arc<Site>) -> std::io::Result<()> {
    let (router, graceful, room) =
        (crate::router(site.clone()), GracefulShutdown::new(), Arc::new(Semaphore::new(MOST_CONNECTIONS)));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_header_size(MAX_HEAD_BYTES);
    // Each open connection holds a copy of its client's mark.
    let mut marks: HashMap<IpAddr, Arc<()>> = HashMap::new();
    let accept = async {
        while let Ok(place) = room.clone().acquire_owned().await {
            let Ok((stream, peer)) = listener.accept().await else {
                // Out of file handles, most likely.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let address = peer.ip().to_canonical();
            marks.retain(|_, mark| Arc::strong_count(mark) > 1);
            let mark = marks.entry(subscriber(address)).or_default().clone();
            if Arc::strong_count(&mark) > MOST_OF_ONE + 1 && !site.is_proxy(address) {
                continue;
            }
            let _ = stream.set_nodelay(true);
            let service = TowerToHyperService::new(Extension(peer).layer(router.clone()));
            let connection = graceful.watch(builder.serve_connection(TokioIo::new(stream), service));
            tokio::spawn(
                async move { drop((tokio::time::timeout(LONGEST_CONNECTION, connection).await, place, mark)) },
            );
        }
    };
    tokio::select! {
        () = accept => {}
        asked = asked_to_stop() => asked?,
    }
    drop(listener);
    let _ = tokio::time::timeout(crate::guard::LONGEST_REQUEST, graceful.shutdown()).await;
    Ok(())
}

async fn asked_to_stop() -> std::io::Result<()> {
    #[cfg(unix)]
    {
        let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
        tokio::select! {
            _ = terminate.recv() => Ok(()),
            interrupted = tokio::signal::ctrl_c() => interrupted,
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await
}
