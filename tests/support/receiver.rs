//! A loopback HTTP server that stands in for Slack and other receivers.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, Uri};
use serde_json::Value;
use tokio::runtime::Runtime;

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    /// What it was answered.
    pub status: u16,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub type Answer = axum::response::Response<String>;

pub struct Receiver {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
    runtime: Option<Runtime>,
}

impl Receiver {
    /// Accepts everything.
    pub fn start() -> Self {
        Self::answering(0, |_| Answer::new("ok".to_owned()))
    }

    /// Port 0 picks a free one.
    pub fn answering(port: u16, answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (seen, answer) = (requests.clone(), Arc::new(answer));
        let app = axum::Router::new().fallback(async move |uri: Uri, headers: HeaderMap, body: String| {
            let request = Request { path: uri.to_string(), headers, body, status: 0 };
            let response = tokio::task::block_in_place(|| answer(&request));
            seen.lock().unwrap().push(Request { status: response.status().as_u16(), ..request });
            response
        });
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await });
        Self { port, requests, runtime: Some(runtime) }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The JSON bodies that were posted to `path` and accepted.
    pub fn bodies(&self, path: &str) -> Vec<Value> {
        self.requests()
            .iter()
            .filter(|request| request.path == path && request.status < 300)
            .map(Request::json)
            .collect()
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
