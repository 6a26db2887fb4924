//! A project whose workspaces get their plans from `ingest`, and the receiver behind its channels.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::Value;

use crate::plans;
use crate::services::{self, ROUTING_KEY};
use crate::support::{Project, Ran, Receiver, Request, tools};

/// Part of every channel's URL.
pub const URL_SECRET: &str = "s3cr3tT0ken";

pub struct Fleet {
    pub project: Project,
    pub receiver: Receiver,
    /// When not 0, what channels whose name starts with `flaky` answer.
    flaky: Arc<AtomicU16>,
    read: RefCell<HashMap<String, usize>>,
}

impl Fleet {
    pub fn new() -> Self {
        let flaky = Arc::new(AtomicU16::new(0));
        let code = flaky.clone();
        let receiver = Receiver::answering(0, move |request| match code.load(Ordering::SeqCst) {
            code @ 1.. if request.path.contains("/flaky") => services::status(code, &request.path),
            _ => services::strict(request),
        });
        Self { project: Project::new(), receiver, flaky, read: RefCell::default() }
    }

    /// With the workspace `app`, past its first scan.
    pub fn watching(channels: &[&str], rest: &str) -> Self {
        let fleet = Self::new();
        fleet.configure(channels, &format!("{rest}\n[workspaces.app]"));
        fleet.ingest("app", &plans::clean());
        fleet
    }

    /// Each channel is `TYPE`, or `NAME:TYPE`.
    pub fn configure(&self, channels: &[&str], rest: &str) {
        let table = |channel: &&str| {
            let (name, kind) = channel.split_once(':').unwrap_or((channel, channel));
            let url = self.receiver.url(&format!("/{kind}/{name}/{URL_SECRET}"));
            let key = if kind == "pagerduty" { format!("routing_key = '{ROUTING_KEY}'\n") } else { String::new() };
            format!("[channels.{name}]\ntype = '{kind}'\nurl = '{url}'\n{key}")
        };
        self.project.write("planwatch.toml", format!("{rest}\n{}", channels.iter().map(table).collect::<String>()));
    }

    pub fn set_flaky(&self, code: u16) {
        self.flaky.store(code, Ordering::SeqCst);
    }

    /// Runs every later command this far ahead, as in `+25h`.
    pub fn travel(&mut self, offset: &str) {
        let clock = self.project.write("clock", offset);
        self.project.env.extend(tools::fake_clock(&clock).map(|(name, value)| (name.to_owned(), value)));
    }

    #[track_caller]
    pub fn ingest(&self, workspace: &str, plan: &Value) -> Ran {
        self.project.write("plan.json", plan.to_string());
        let args = ["ingest", workspace, "plan.json", "--commit", "0123456789abcdef0123456789abcdef01234567"];
        self.project.planwatch(&args).exits(i32::from(plan["errored"] == true))
    }

    pub fn requests(&self, channel: &str) -> Vec<Request> {
        let mut requests = self.receiver.requests();
        requests.retain(|request| request.path.split('/').nth(2) == Some(channel));
        requests
    }

    /// The bodies that `channel` has accepted since this was last asked. Only a flaky one may have refused any.
    #[track_caller]
    pub fn news(&self, channel: &str) -> Vec<Value> {
        let requests = self.requests(channel);
        let read = self.read.borrow_mut().insert(channel.to_owned(), requests.len()).unwrap_or(0);
        let (accepted, refused): (Vec<_>, Vec<_>) = requests[read..].iter().partition(|request| request.status < 300);
        assert!(refused.is_empty() || channel.starts_with("flaky"), "{refused:#?}");
        accepted.into_iter().map(Request::json).collect()
    }

    /// The texts of the one new message.
    #[track_caller]
    pub fn one(&self, channel: &str) -> String {
        let news = self.news(channel);
        assert_eq!(news.len(), 1, "{news:#?}");
        services::words(&news[0])
    }

    /// A webhook's new messages, as in `findings: opened aws_instance.web`, or a pager's, as in `trigger`.
    #[track_caller]
    pub fn told(&self, channel: &str) -> Vec<String> {
        let event = |event: &Value| {
            let parts = [&event["event"], &event["finding"]["address"], &event["remark"]];
            parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(" ")
        };
        let message = |body: &Value| {
            let kind = body["type"].as_str().or(body["event_action"].as_str()).unwrap();
            match body["events"].as_array() {
                Some(events) => format!("{kind}: {}", events.iter().map(event).collect::<Vec<_>>().join(", ")),
                None => kind.to_owned(),
            }
        };
        self.news(channel).iter().map(message).collect()
    }

    #[track_caller]
    pub fn assert_silent(&self, channel: &str) {
        assert_eq!(self.news(channel), Vec::<Value>::new(), "{channel}");
    }

    #[track_caller]
    pub fn id_of(&self, address: &str) -> String {
        let findings = self.project.json(&["findings", "--status", "all", "--address", address]);
        findings["findings"][0]["id"].as_str().unwrap().to_owned()
    }

    /// What `show` says of the finding at `address`.
    #[track_caller]
    pub fn why(&self, address: &str) -> String {
        self.project.planwatch(&["show", &self.id_of(address)]).ok().stdout
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
