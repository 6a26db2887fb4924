//! HTTP to an address that is a secret, and so appears in no error.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use jiff::Timestamp;
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::{Certificate, Client, Proxy, RequestBuilder, Response, StatusCode, Url, redirect};
use secrecy::ExposeSecret;

use super::Answer;
use crate::config::Secret;
use crate::config::alerts::{Endpoint, read_ca};

pub struct Poster {
    client: Client,
    url: Url,
}

impl Poster {
    pub fn new(endpoint: &Endpoint, ca_file: Option<&Path>, timeout: Duration) -> anyhow::Result<Self> {
        let url = url(&endpoint.url)?;
        let mut client = Client::builder()
            .user_agent(concat!("planwatch/", env!("CARGO_PKG_VERSION")))
            .timeout(timeout)
            // A redirect would pass the URL on as the referrer.
            .redirect(redirect::Policy::none());
        if let Some(proxy) = &endpoint.proxy {
            let proxy = Proxy::all(self::url(proxy)?).map_err(|_| anyhow!("{} is not a usable proxy", proxy.key()))?;
            client = client.proxy(proxy);
        }
        if let Some(file) = ca_file {
            client = client.tls_certs_merge(read_ca(file, |pem| {
                Certificate::from_pem_bundle(pem).ok().filter(|all| !all.is_empty())
            })?);
        }
        let client = client.build().map_err(reqwest::Error::without_url);
        let client = client.context("cannot set up TLS; install the system's CA certificates, or check ca_file")?;
        Ok(Self { client, url })
    }

    pub async fn get(&self, now: Timestamp) -> Answer {
        self.send(self.client.get(self.url.clone()), now).await
    }

    pub(super) async fn post(&self, headers: HeaderMap, json: String, now: Timestamp) -> Answer {
        let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        self.send(request.headers(headers).body(json), now).await
    }

    async fn send(&self, request: RequestBuilder, now: Timestamp) -> Answer {
        let response = match request.send().await {
            Ok(response) => response,
            Err(error) => return Answer::Later { error: self.describe(error), wait: None },
        };
        let (status, wait) = (response.status(), retry_after(response.headers(), now));
        let text = format!("HTTP {} {}", status.as_u16(), status.canonical_reason().unwrap_or_default());
        let text = text.trim_end().to_owned()
            + &slack_code(response).await.map(|code| format!(": {code}")).unwrap_or_default();
        match status {
            _ if status.is_success() => Answer::Accepted(text),
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_EARLY | StatusCode::TOO_MANY_REQUESTS => {
                Answer::Later { error: text, wait }
            }
            _ if status.is_server_error() => Answer::Later { error: text, wait },
            _ if status.is_redirection() => {
                Answer::Refused(format!("{text}; redirects are not followed, so set the final URL"))
            }
            _ => Answer::Refused(text),
        }
    }

    fn describe(&self, error: reqwest::Error) -> String {
        if error.is_timeout() {
            return "no answer in time".to_owned();
        }
        let stage = if error.is_connect() { "cannot connect" } else { "the request failed" };
        let error = error.without_url();
        let cause = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source()).last();
        // A certificate's error can name the host.
        let cause = cause.map(ToString::to_string).unwrap_or_default();
        format!("{stage}: {}", self.url.host_str().map_or(cause.clone(), |host| cause.replace(host, "the host")))
    }
}

fn url(secret: &Secret) -> anyhow::Result<Url> {
    let text = secret.reveal()?;
    let text = text.expose_secret().trim();
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.with_context(|| format!("{} is not a URL that starts with https:// or http://", secret.key()))?;
    ensure!(!text.contains(char::is_whitespace), "{} has a space or a line break inside it; remove that", secret.key());
    Ok(url)
}

/// In seconds, or as a date.
fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| jiff::fmt::rfc2822::parse(text).ok()?.timestamp().duration_since(now).try_into().ok())
}

/// A receiver's own text may echo the URL or a header, so only Slack's known words are kept.
async fn slack_code(mut response: Response) -> Option<&'static str> {
    const CODES: &str = "invalid_payload invalid_blocks no_text invalid_token action_prohibited no_service no_team \
        no_service_id no_active_hooks team_disabled user_not_found channel_not_found channel_is_archived \
        posting_to_general_channel_denied";
    let body = response.chunk().await.ok()??;
    CODES.split(' ').find(|code| code.as_bytes() == body.trim_ascii())
}
