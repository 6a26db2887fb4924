//! A running daemon, and a client for it.

use std::io::Write;
use std::time::Duration;

use flate2::write::GzEncoder;
use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::support::{Background, Project, wait_until};

pub const ADMIN: &str = "admin-token";
pub const HTTP: &str = "[http]\nlisten = '127.0.0.1:0'\ntoken = 'admin-token'\n";

pub struct Site {
    pub daemon: Background,
    pub project: Project,
    /// Such as `127.0.0.1:7420`.
    pub address: String,
    client: Client,
    runtime: Runtime,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Site {
    pub fn start(project: Project) -> Self {
        let mut daemon = project.serve();
        let listening = |log: String| Some(log.split_once("the API at http://")?.1.split_once('/')?.0.to_owned());
        wait_until("the daemon listens", || listening(daemon.log()).is_some() || !daemon.is_running());
        let address = listening(daemon.log()).expect("the daemon stopped");
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let client = client.pool_max_idle_per_host(0).timeout(Duration::from_mins(3)).build().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { daemon, project, address, client, runtime }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// With no token, unless `prepare` adds one.
    pub fn send(&self, method: &str, path: &str, prepare: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Reply {
        self.runtime.block_on(async {
            let response = prepare(self.client.request(method.parse().unwrap(), self.url(path))).send().await.unwrap();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Reply { status, headers, text: response.text().await.unwrap() }
        })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, |request| request.bearer_auth(ADMIN))
    }

    pub fn post(&self, path: &str, body: impl Into<reqwest::Body>) -> Reply {
        let media_type =
            if path.starts_with("/api/") { "application/json" } else { "application/x-www-form-urlencoded" };
        self.send("POST", path, |request| request.bearer_auth(ADMIN).header("content-type", media_type).body(body))
    }

    /// The answer to a question below `/api/v1/` that must succeed.
    #[track_caller]
    pub fn api(&self, path: &str) -> Value {
        self.get(&format!("/api/v1/{path}")).is(200).json()
    }

    #[track_caller]
    pub fn upload(&self, workspace: &str, plan: &Value) -> Value {
        self.post(&format!("/api/v1/workspaces/{workspace}/plans"), plan.to_string()).is(201).json()
    }

    #[track_caller]
    pub fn first_finding(&self, query: &str) -> String {
        self.api(&format!("findings?{query}"))["findings"][0]["id"].as_str().unwrap().to_owned()
    }
}

impl Reply {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.shown());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.shown().contains(text), "no {text:?} in {}", self.shown());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.header("content-type"), "application/json");
        serde_json::from_str(&self.text).unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Without a page's head.
    pub fn shown(&self) -> &str {
        self.text.split_once("<main").map_or(&self.text, |(_, main)| main)
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
