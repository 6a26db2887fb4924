//! git's own HTTP server on loopback, behind a password.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Response, Uri};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio::runtime::Runtime;

pub struct GitServer {
    pub address: String,
    _runtime: Runtime,
}

impl GitServer {
    /// Serves the repositories below `root` to whoever gives one of `logins`, each `user:password`.
    pub fn start(root: PathBuf, logins: &[String]) -> Self {
        let allowed: Vec<_> = logins.iter().map(|login| format!("Basic {}", BASE64_STANDARD.encode(login))).collect();
        let answer = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let header = |name: &str| headers.get(name).map_or("", |value| value.to_str().unwrap());
            if !allowed.iter().any(|login| login == header("authorization")) {
                let refusal = Response::builder().status(401).header("www-authenticate", "Basic realm=\"git\"");
                return std::future::ready(refusal.body(axum::body::Body::empty()).unwrap());
            }
            let mut backend = Command::new("git");
            backend.arg("http-backend").env("GIT_PROJECT_ROOT", &root).envs([
                ("GIT_HTTP_EXPORT_ALL", "1"),
                ("REQUEST_METHOD", method.as_str()),
                ("PATH_INFO", uri.path()),
                ("QUERY_STRING", uri.query().unwrap_or_default()),
                ("CONTENT_TYPE", header("content-type")),
                ("GIT_PROTOCOL", header("git-protocol")),
            ]);
            let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            child.stdin.take().unwrap().write_all(&body).unwrap();
            let output = child.wait_with_output().unwrap().stdout;
            let end = memchr::memmem::find(&output, b"\r\n\r\n").unwrap();
            let fields = str::from_utf8(&output[..end]).unwrap().lines().filter_map(|line| line.split_once(": "));
            let response = fields.fold(Response::builder(), |response, (name, value)| match name {
                "Status" => response.status(&value[..3]),
                _ => response.header(name, value),
            });
            std::future::ready(response.body(output[end + 4..].to_vec().into()).unwrap())
        };
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        runtime.spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        Self { address, _runtime: runtime }
    }
}
