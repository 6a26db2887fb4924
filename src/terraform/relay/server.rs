//! Stands in for one provider: answers schema calls itself and passes the rest to real processes.
//!
//! The engine opens a connection for each provider instance. Until a connection is configured, it shares a
//! process with the other connections of the same engine process. `Configure` takes that process away for good.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, ensure};
use http::Request;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{OnceCell, RwLock};
use tokio::task::JoinSet;

use super::process::{Launcher, Process, Surroundings};
use super::schema::{GET_IDENTITIES, Trimmed};
use super::wire::{Call, Reply, Status, empty_call};
use crate::terraform::blocking;

pub(super) struct Server {
    pub address: String,
    pub launcher: Launcher,
    pub answers: Trimmed,
    /// Raised when a call could not be passed on. The engine may swallow that, as `try()` does.
    pub trouble: Arc<AtomicBool>,
}

/// One engine process's use of the provider.
struct Client {
    server: Arc<Server>,
    pid: Option<i32>,
    /// Calls hold the read lock, so none is under way when the process is taken.
    unconfigured: RwLock<OnceCell<Process>>,
}

struct Connection {
    client: Arc<Client>,
    configured: OnceCell<Process>,
}

impl Server {
    pub async fn serve(self, listener: UnixListener) {
        let server = Arc::new(self);
        let mut connections = JoinSet::new();
        let mut latest: Option<Arc<Client>> = None;
        loop {
            let stream = match listener.accept().await {
                Ok((stream, _)) => stream,
                Err(error) => return server.note_trouble(&error.into()),
            };
            let pid = stream.peer_cred().ok().and_then(|peer| peer.pid());
            latest.take_if(|client| client.pid != pid);
            let new = || Arc::new(Client { server: server.clone(), pid, unconfigured: RwLock::default() });
            let client = latest.get_or_insert_with(new).clone();
            connections.spawn(Connection { client, configured: OnceCell::new() }.serve(stream));
        }
    }

    fn note_trouble(&self, error: &anyhow::Error) {
        self.trouble.store(true, Ordering::Relaxed);
        tracing::debug!(provider = self.address, "the relay could not pass on a call: {error:#}");
    }
}

impl Client {
    async fn start_process(&self) -> anyhow::Result<Process> {
        let Server { launcher, answers, .. } = &*self.server;
        let pid = self.pid.context("the engine's process id is unknown")?.cast_unsigned();
        let surroundings = blocking(move || Surroundings::of_process(pid)).await?;
        let process = launcher.start(&surroundings).await?;
        ensure!(process.protocol == answers.protocol, "the provider changed its protocol");
        if !answers.schema_optional {
            process.call(empty_call(&process.protocol.path(process.protocol.get_schema()))?).await?;
        }
        Ok(process)
    }

    async fn call_unconfigured(&self, call: Call) -> anyhow::Result<Reply> {
        let shared = self.unconfigured.read().await;
        shared.get_or_try_init(|| self.start_process()).await?.call(call).await
    }

    async fn take_process(&self) -> anyhow::Result<Process> {
        let shared = self.unconfigured.write().await.take();
        match shared {
            Some(process) => Ok(process),
            None => self.start_process().await,
        }
    }
}

impl Connection {
    async fn serve(self, stream: UnixStream) {
        let connection = Arc::new(self);
        let service = service_fn(|request| {
            let connection = connection.clone();
            async move { connection.answer(request).await.map(Reply::into_response) }
        });
        // An engine ends its connections by exiting, so an error here says nothing.
        let _ = http2::Builder::new(TokioExecutor::new())
            .auto_date_header(false)
            .serve_connection(TokioIo::new(stream), service)
            .await;
    }

    async fn answer(&self, request: Request<Incoming>) -> hyper::Result<Reply> {
        let server = &self.client.server;
        let protocol = server.answers.protocol;
        // The plugin system's own services carry logs and shutdown, which are our business with the process.
        let Some(method) = request.uri().path().strip_prefix(&protocol.path("")) else {
            return Ok(Reply::status(Status::Unimplemented));
        };
        let configures = matches!(method, "Configure" | "ConfigureProvider");
        let own_answer = match method {
            GET_IDENTITIES => Some(server.answers.identities.clone()),
            "Stop" | "StopProvider" if !self.configured.initialized() => Some(Reply::message(&[])),
            _ => (method == protocol.get_schema()).then(|| server.answers.schema.clone()),
        };
        let (head, body) = request.into_parts();
        let call = Request::from_parts(head, Full::new(body.collect().await?.to_bytes()));
        if let Some(reply) = own_answer {
            return Ok(reply);
        }
        Ok(self.pass_on(call, configures).await.unwrap_or_else(|error| {
            server.note_trouble(&error);
            Reply::status(Status::Unavailable)
        }))
    }

    async fn pass_on(&self, call: Call, configures: bool) -> anyhow::Result<Reply> {
        if configures {
            self.configured.get_or_try_init(|| self.client.take_process()).await?;
        }
        match self.configured.get() {
            Some(process) => process.call(call).await,
            None => self.client.call_unconfigured(call).await,
        }
    }
}
