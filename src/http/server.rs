//! The listener, and the limits on its connections.

use std::io::ErrorKind;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::CancellationToken;

use super::{PATIENCE, Web};
use crate::app::App;

/// Leaves most of the usual 1,024 descriptors to plans and the database. Further clients wait to be accepted.
const MAX_CONNECTIONS: usize = 256;
const MAX_HEADER_BYTES: usize = 64 * 1024;
/// How long requests under way may go on after a stop.
const DRAIN: Duration = Duration::from_secs(5);

pub struct Server {
    listener: TcpListener,
    web: Arc<Web>,
}

impl Server {
    /// Gives `None` when `[http]` is turned off.
    pub async fn bind(app: Arc<App>) -> anyhow::Result<Option<Self>> {
        let config = app.config();
        if !config.http.enabled {
            return Ok(None);
        }
        let address = config.http.listen;
        let listener = TcpListener::bind(address).await.map_err(|error| {
            let cause = match error.kind() {
                ErrorKind::AddrInUse => "the port is already in use".to_owned(),
                _ => error.to_string(),
            };
            anyhow!(
                "cannot listen on {address}: {cause}; choose another with [http] listen, or set [http] enabled = false"
            )
        })?;
        let web = Arc::new(Web::new(app)?);
        tracing::info!("serving pages and the API at http://{}{}/", listener.local_addr()?, config.http.base_path());
        Ok(Some(Self { listener, web }))
    }

    pub async fn serve(mut self, stop: CancellationToken) {
        let router = super::router(&self.web);
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let mut connections = JoinSet::new();
        let accept = async {
            while let Ok(place) = places.clone().acquire_owned().await {
                let (stream, _) = Listener::accept(&mut self.listener).await;
                let conversation = converse(stream, router.clone(), stop.clone());
                connections.spawn(async move {
                    conversation.await;
                    drop(place);
                });
                while connections.try_join_next().is_some() {}
            }
        };
        stop.run_until_cancelled(async { tokio::join!(accept, self.web.step_times.follow(&self.web.app)) }).await;
        drop(self.listener);
        let _ = tokio::time::timeout(DRAIN, connections.join_all()).await;
    }
}

async fn converse(stream: TcpStream, router: Router, stop: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(PATIENCE));
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(PATIENCE)
            .max_header_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(Box::pin(stream)), TowerToHyperService::new(router))
    );
    // A connection's errors are its client's: a reset, a timeout, bytes that are not HTTP.
    if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
