//! Sends one stored message to one channel, and says what the answer means.

use std::time::Duration;

use anyhow::{Context, anyhow};
use jiff::Timestamp;
use lettre::message::MultiPart;
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Certificate, Tls, TlsParameters};
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use reqwest::header::{HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::email::Mail;
use super::http::Poster;
use super::webhook::Signer;
use crate::config::Secret;
use crate::config::alerts::{Channel, Endpoint, Smtp, SmtpTls, Target, read_ca};

/// Its texts hold no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Accepted(String),
    /// Worth another attempt, after `wait` if the receiver names one.
    Later {
        error: String,
        wait: Option<Duration>,
    },
    /// The same message will not be taken.
    Refused(String),
}

/// A channel with its secrets read and checked.
pub struct Sender(Way);

enum Way {
    Http(Http),
    Mail(Box<Mailer>),
}

struct Http {
    poster: Poster,
    headers: HeaderMap,
    signer: Option<Signer>,
    routing_key: Option<SecretString>,
}

struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    smtp: Smtp,
    timeout: Duration,
}

impl Sender {
    /// Fails by the key's name, without echoing its value.
    pub fn new(channel: &Channel) -> anyhow::Result<Self> {
        let http = |endpoint: &Endpoint| {
            let poster = Poster::new(endpoint, channel.ca_file.as_deref(), channel.timeout)?;
            anyhow::Ok(Http { poster, headers: HeaderMap::new(), signer: None, routing_key: None })
        };
        Ok(Self(match &channel.target {
            Target::Slack(endpoint) | Target::Teams(endpoint) => Way::Http(http(endpoint)?),
            Target::Webhook { endpoint, secret, headers } => Way::Http(Http {
                headers: headers
                    .iter()
                    .map(|(name, value)| Ok((name.clone(), header(value)?)))
                    .collect::<anyhow::Result<_>>()?,
                signer: secret.as_ref().map(Signer::new).transpose()?,
                ..http(endpoint)?
            }),
            Target::Pagerduty { endpoint, routing_key } => {
                Way::Http(Http { routing_key: Some(routing_key.reveal()?), ..http(endpoint)? })
            }
            Target::Email(smtp) => Way::Mail(Box::new(Mailer::new(channel, smtp)?)),
        }))
    }

    pub async fn send(&self, id: &str, body: String, now: Timestamp) -> Answer {
        let answer = match &self.0 {
            Way::Http(http) => http.send(id, body, now).await,
            Way::Mail(mailer) => mailer.send(id, &body).await,
        };
        answer.unwrap_or_else(|_| Answer::Refused("the stored message is damaged".to_owned()))
    }
}

fn header(secret: &Secret) -> anyhow::Result<HeaderValue> {
    let value = HeaderValue::from_str(secret.reveal()?.expose_secret());
    let mut value =
        value.map_err(|_| anyhow!("{} has a line break or a control character; remove it", secret.key()))?;
    value.set_sensitive(true);
    Ok(value)
}

impl Http {
    async fn send(&self, id: &str, mut body: String, now: Timestamp) -> anyhow::Result<Answer> {
        if let Some(key) = &self.routing_key {
            let mut event: serde_json::Map<String, Value> = serde_json::from_str(&body)?;
            event.insert("routing_key".to_owned(), key.expose_secret().into());
            body = serde_json::to_string(&event)?;
        }
        let mut headers = self.headers.clone();
        headers.insert("webhook-id", id.parse()?);
        headers.insert("webhook-timestamp", now.as_second().into());
        if let Some(signer) = &self.signer {
            headers.insert("webhook-signature", signer.sign(id, now.as_second(), &body).parse()?);
        }
        Ok(self.poster.post(headers, body, now).await)
    }
}

impl Mailer {
    fn new(channel: &Channel, smtp: &Smtp) -> anyhow::Result<Self> {
        let parameters = || {
            let mut parameters = TlsParameters::builder(smtp.host.clone());
            if let Some(file) = &channel.ca_file {
                parameters = parameters.add_root_certificate(read_ca(file, |pem| Certificate::from_pem(pem).ok())?);
            }
            parameters.build().with_context(|| format!("channels.{}: cannot set up TLS", channel.name))
        };
        let tls = match smtp.tls {
            SmtpTls::Starttls => Tls::Required(parameters()?),
            SmtpTls::Tls => Tls::Wrapper(parameters()?),
            SmtpTls::None => Tls::None,
        };
        let mut transport =
            AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(&smtp.host).port(smtp.port).tls(tls);
        if let Some((username, password)) = &smtp.login {
            let reveal = |secret: &Secret| anyhow::Ok(secret.reveal()?.expose_secret().to_owned());
            transport = transport.credentials(Credentials::new(reveal(username)?, reveal(password)?));
        }
        Ok(Self { transport: transport.build(), smtp: smtp.clone(), timeout: channel.timeout })
    }

    async fn send(&self, id: &str, body: &str) -> anyhow::Result<Answer> {
        let Mail { subject, text, html } = serde_json::from_str(body)?;
        let message = Message::builder()
            .message_id(Some(format!("<{id}@{}>", self.smtp.from.email.domain())))
            .from(self.smtp.from.clone())
            .subject(subject);
        let message = self.smtp.to.iter().fold(message, |message, to| message.to(to.clone()));
        let message = message.multipart(MultiPart::alternative_plain_html(text, html))?;
        let later = |error| Answer::Later { error, wait: None };
        Ok(match tokio::time::timeout(self.timeout, self.transport.send(message)).await {
            Ok(Ok(response)) => Answer::Accepted(format!("SMTP {}", response.code())),
            // The server's own words may echo the login.
            Ok(Err(error)) => match error.status() {
                Some(code) if error.is_permanent() => Answer::Refused(format!("SMTP {code}{}", hint(code.into()))),
                Some(code) => later(format!("SMTP {code}")),
                None => later(error.to_string()),
            },
            Err(_) => later("no answer in time".to_owned()),
        })
    }
}

fn hint(code: u16) -> &'static str {
    match code {
        530 | 534 | 535 => ": the login is missing or wrong",
        550 | 551 | 553 => ": an address in from or to is not accepted",
        _ => "",
    }
}
