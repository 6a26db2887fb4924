//! `[channels.NAME]`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use http::HeaderName;
use lettre::message::Mailbox;
use schemars::JsonSchema;
use serde::Deserialize;

use super::list::List;
use crate::config::Secret;
use crate::domain::alert::ChannelKind;

const PAGERDUTY_URL: &str = "https://events.pagerduty.com/v2/enqueue";

#[derive(Clone, Debug)]
pub struct Channel {
    pub name: String,
    pub target: Target,
    pub ca_file: Option<PathBuf>,
    pub timeout: Duration,
}

#[derive(Clone, Debug)]
pub enum Target {
    Slack(Endpoint),
    Teams(Endpoint),
    Webhook { endpoint: Endpoint, secret: Option<Secret>, headers: Vec<(HeaderName, Secret)> },
    Pagerduty { endpoint: Endpoint, routing_key: Secret },
    Email(Smtp),
}

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub url: Secret,
    pub proxy: Option<Secret>,
}

#[derive(Clone, Debug)]
pub struct Smtp {
    pub host: String,
    pub port: u16,
    pub tls: SmtpTls,
    pub login: Option<(Secret, Secret)>,
    pub from: Mailbox,
    pub to: Vec<Mailbox>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SmtpTls {
    #[serde(alias = "STARTTLS")]
    Starttls,
    #[serde(alias = "TLS", alias = "implicit")]
    Tls,
    None,
}

/// Somewhere to send alerts and reports. Every secret can be given as KEY, KEY_env or KEY_file.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RawChannel {
    r#type: ChannelKind,
    /// Where to post. PagerDuty's has a default.
    url: Option<String>,
    url_env: Option<String>,
    url_file: Option<PathBuf>,
    /// A proxy for this channel, in place of HTTPS_PROXY and the like.
    proxy: Option<String>,
    proxy_env: Option<String>,
    proxy_file: Option<PathBuf>,
    /// Certificates to trust beside the system's, as PEM.
    ca_file: Option<PathBuf>,
    /// How long one attempt may take. Default 15s.
    timeout: Option<String>,
    /// webhook: signs as Standard Webhooks. "whsec_" and base64; several, with spaces between, while rotating.
    secret: Option<String>,
    secret_env: Option<String>,
    secret_file: Option<PathBuf>,
    /// webhook: further request headers.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    headers_env: BTreeMap<String, String>,
    #[serde(default)]
    headers_file: BTreeMap<String, PathBuf>,
    /// pagerduty: the integration key of an Events API v2 integration.
    routing_key: Option<String>,
    routing_key_env: Option<String>,
    routing_key_file: Option<PathBuf>,
    /// email: the SMTP server.
    host: Option<String>,
    /// email: default 587, or 465 with tls = "tls", or 25 with tls = "none".
    port: Option<u16>,
    /// email: default "starttls", or "tls" on port 465.
    tls: Option<SmtpTls>,
    username: Option<String>,
    username_env: Option<String>,
    username_file: Option<PathBuf>,
    password: Option<String>,
    password_env: Option<String>,
    password_file: Option<PathBuf>,
    from: Option<String>,
    to: Option<List>,
}

/// Takes the three keys of one secret out of a raw channel.
macro_rules! take_secret {
    ($raw:ident, $key:ident, $base:ident, $inline:ident, $env:ident, $file:ident) => {{
        let key = format!("{}.{}", $key, stringify!($inline));
        Secret::choose(&key, $raw.$inline.take(), $raw.$env.take(), $raw.$file.take(), $base)?
    }};
}

impl RawChannel {
    pub(super) fn validate(mut self, name: String, ca_file: Option<&Path>, base: &Path) -> anyhow::Result<Channel> {
        ensure!(
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)),
            "channels.{name:?}: a channel's name is made of letters, digits, '-', '_' and '.'"
        );
        let key = &format!("channels.{name}");
        let target = match self.r#type {
            ChannelKind::Slack => Target::Slack(self.endpoint(key, base)?),
            ChannelKind::Teams => Target::Teams(self.endpoint(key, base)?),
            ChannelKind::Webhook => Target::Webhook {
                endpoint: self.endpoint(key, base)?,
                secret: take_secret!(self, key, base, secret, secret_env, secret_file),
                headers: self.headers(key, base)?,
            },
            ChannelKind::Pagerduty => {
                if self.url_env.is_none() && self.url_file.is_none() {
                    self.url.get_or_insert_with(|| PAGERDUTY_URL.to_owned());
                }
                let routing_key = take_secret!(self, key, base, routing_key, routing_key_env, routing_key_file);
                Target::Pagerduty {
                    endpoint: self.endpoint(key, base)?,
                    routing_key: required(routing_key, key, "routing_key")?,
                }
            }
            ChannelKind::Email => Target::Email(self.smtp(key, base)?),
        };
        if let Some(stray) = self.stray_key() {
            bail!("{key}.{stray} means nothing to a channel of type {}; remove it", self.r#type);
        }
        Ok(Channel {
            target,
            ca_file: self.ca_file.map(|file| base.join(file)).or_else(|| ca_file.map(Path::to_owned)),
            timeout: super::period(&format!("{key}.timeout"), self.timeout, "15s")?,
            name,
        })
    }

    fn endpoint(&mut self, key: &str, base: &Path) -> anyhow::Result<Endpoint> {
        Ok(Endpoint {
            url: required(take_secret!(self, key, base, url, url_env, url_file), key, "url")?,
            proxy: take_secret!(self, key, base, proxy, proxy_env, proxy_file),
        })
    }

    fn headers(&mut self, key: &str, base: &Path) -> anyhow::Result<Vec<(HeaderName, Secret)>> {
        let names = self.headers.keys().chain(self.headers_env.keys()).chain(self.headers_file.keys());
        let mut headers = Vec::new();
        for name in names.cloned().collect::<BTreeSet<_>>() {
            let header = HeaderName::try_from(&name).with_context(|| format!("{key}.headers has {name:?}"))?;
            ensure!(
                !header.as_str().starts_with("webhook-") && header != http::header::CONTENT_LENGTH,
                "{key}.headers.{name} is set by planwatch; remove it"
            );
            let (inline, env, file) =
                (self.headers.remove(&name), self.headers_env.remove(&name), self.headers_file.remove(&name));
            let value = Secret::choose(&format!("{key}.headers.{name}"), inline, env, file, base)?;
            headers.extend(value.map(|value| (header, value)));
        }
        Ok(headers)
    }

    fn smtp(&mut self, key: &str, base: &Path) -> anyhow::Result<Smtp> {
        let host = self.host.take().with_context(|| format!("{key} needs host, the name of an SMTP server"))?;
        ensure!(
            url::Host::parse(&host).is_ok() || host.parse::<std::net::IpAddr>().is_ok(),
            "{key}.host must be a bare name such as smtp.example.com; the port goes in {key}.port"
        );
        let tls = self.tls.take().unwrap_or(if self.port == Some(465) { SmtpTls::Tls } else { SmtpTls::Starttls });
        let port = self.port.take().unwrap_or(match tls {
            SmtpTls::Starttls => 587,
            SmtpTls::Tls => 465,
            SmtpTls::None => 25,
        });
        let username = take_secret!(self, key, base, username, username_env, username_file);
        let password = take_secret!(self, key, base, password, password_env, password_file);
        ensure!(username.is_some() == password.is_some(), "{key} needs both username and password, or neither");
        ensure!(
            password.is_none() || tls != SmtpTls::None,
            "{key} would send its password in the clear; set tls to \"starttls\" or \"tls\""
        );
        let mailbox = |field: &str, text: String| {
            let fix = || format!("{key}.{field} has {text:?}; write one address, like \"Ops <ops@example.com>\"");
            text.trim().parse::<Mailbox>().ok().with_context(fix)
        };
        let from = self.from.take().with_context(|| format!("{key} needs from, the sender's address"))?;
        let to = self.to.take().map(List::into_vec).filter(|to| !to.is_empty());
        let to = to.with_context(|| format!("{key} needs to, an address or a list of them"))?;
        Ok(Smtp {
            host,
            port,
            tls,
            login: username.zip(password),
            from: mailbox("from", from)?,
            to: to.into_iter().map(|text| mailbox("to", text)).collect::<anyhow::Result<_>>()?,
        })
    }

    /// Each type takes its own keys, so what is left belongs to another.
    fn stray_key(&self) -> Option<&'static str> {
        macro_rules! first_given {
            ($($key:ident)+) => { [$((stringify!($key), self.$key.is_some())),+].into_iter().find(|key| key.1) };
        }
        let headers = !(self.headers.is_empty() && self.headers_env.is_empty() && self.headers_file.is_empty());
        let given = first_given!(
            url url_env url_file proxy proxy_env proxy_file secret secret_env secret_file routing_key routing_key_env
            routing_key_file host port tls username username_env username_file password password_env password_file
            from to
        );
        given.map(|key| key.0).or(headers.then_some("headers"))
    }
}

fn required(secret: Option<Secret>, key: &str, name: &str) -> anyhow::Result<Secret> {
    secret.with_context(|| format!("{key} needs {name}, {name}_env or {name}_file"))
}

impl Channel {
    pub fn kind(&self) -> ChannelKind {
        match self.target {
            Target::Slack(_) => ChannelKind::Slack,
            Target::Teams(_) => ChannelKind::Teams,
            Target::Webhook { .. } => ChannelKind::Webhook,
            Target::Pagerduty { .. } => ChannelKind::Pagerduty,
            Target::Email(_) => ChannelKind::Email,
        }
    }

    pub(super) fn secrets(&self) -> Vec<&Secret> {
        let (endpoint, others) = match &self.target {
            Target::Slack(endpoint) | Target::Teams(endpoint) => (endpoint, Vec::new()),
            Target::Webhook { endpoint, secret, headers } => {
                (endpoint, secret.iter().chain(headers.iter().map(|(_, value)| value)).collect())
            }
            Target::Pagerduty { endpoint, routing_key } => (endpoint, vec![routing_key]),
            Target::Email(smtp) => return smtp.login.iter().flat_map(|(user, password)| [user, password]).collect(),
        };
        [&endpoint.url].into_iter().chain(&endpoint.proxy).chain(others).collect()
    }
}
