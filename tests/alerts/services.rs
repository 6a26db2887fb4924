//! Receivers that refuse what Slack, Teams and PagerDuty document that they refuse.

use serde_json::Value;

use crate::support::{Answer, Request};

pub const ROUTING_KEY: &str = "R0UT1NGKEY00000000000000000000ab";

pub fn status(code: u16, body: &str) -> Answer {
    axum::http::Response::builder().status(code).body(body.to_owned()).unwrap()
}

/// The first part of the path names the service.
pub fn strict(request: &Request) -> Answer {
    let body = serde_json::from_str(&request.body).unwrap_or(Value::Null);
    let is_json = request.headers.get("content-type").is_some_and(|kind| kind == "application/json");
    let (valid, code) = match request.path.split('/').nth(1).unwrap() {
        "slack" => (slack(&body) && request.body.chars().count() <= 12_000, 200),
        "teams" => (teams(&body) && request.body.len() <= 28_000, 202),
        "pagerduty" => (pagerduty(&body) && request.body.len() <= 512_000, 202),
        "webhook" => (body["type"].is_string() && request.body.len() <= 100_000, 204),
        _ => return status(200, "ok"),
    };
    if valid && is_json { status(code, "") } else { status(400, "invalid_payload") }
}

fn within(text: &Value, most: usize) -> bool {
    text.as_str().is_some_and(|text| (1..=most).contains(&text.chars().count()))
}

fn all(list: &Value, most: usize, valid: impl Fn(&Value) -> bool) -> bool {
    list.as_array().is_some_and(|list| (1..=most).contains(&list.len()) && list.iter().all(valid))
}

fn slack(body: &Value) -> bool {
    let text = |object: &Value, most| {
        matches!(object["type"].as_str(), Some("mrkdwn" | "plain_text")) && within(&object["text"], most)
    };
    within(&body["text"], 4000)
        && all(&body["blocks"], 50, |block| match block["type"].as_str() {
            Some("header") => block["text"]["type"] == "plain_text" && text(&block["text"], 150),
            Some("section") => text(&block["text"], 3000),
            Some("context") => all(&block["elements"], 10, |element| text(element, 3000)),
            _ => false,
        })
}

fn teams(body: &Value) -> bool {
    let run = |run: &Value| run["type"] == "TextRun" && run["text"].is_string();
    let block = |block: &Value| block["type"] == "RichTextBlock" && all(&block["inlines"], usize::MAX, run);
    body["type"] == "message"
        && all(&body["attachments"], 1, |attachment| {
            let card = &attachment["content"];
            attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
                && (card["type"].as_str(), card["version"].as_str()) == (Some("AdaptiveCard"), Some("1.2"))
                && all(&card["body"], usize::MAX, block)
        })
}

fn pagerduty(body: &Value) -> bool {
    let payload = &body["payload"];
    let describes = within(&payload["summary"], 1024)
        && within(&payload["source"], 255)
        && matches!(payload["severity"].as_str(), Some("critical" | "error" | "warning" | "info"));
    body["routing_key"] == ROUTING_KEY
        && within(&body["dedup_key"], 255)
        && (body["event_action"] == "resolve" || (body["event_action"] == "trigger" && describes))
}

/// Every text in a body, a line each.
pub fn words(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(values) => values.iter().map(words).collect(),
        Value::Object(values) => values.values().map(words).collect(),
        _ => String::new(),
    }
}
