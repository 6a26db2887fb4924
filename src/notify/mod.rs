//! A pure renderer for each kind of channel, and the one place that sends.

mod card;
mod email;
mod http;
mod news;
mod pagerduty;
mod report;
mod sender;
mod slack;
mod teams;
mod webhook;

use std::ops::Range;

use serde_json::{Value, json};

use crate::config::Config;
use crate::config::http::Page;
use crate::domain::alert::{Bulletin, ChannelKind, Draft, Incidents};
use crate::domain::report::Tone;
use card::Card;
pub use http::Poster;
pub use report::report;
pub use sender::{Answer, Sender};

/// The messages that tell one bulletin. Only PagerDuty uses `incidents`.
pub fn compose(config: &Config, kind: ChannelKind, bulletin: &Bulletin, incidents: &mut Incidents) -> Vec<Draft> {
    let render = match kind {
        ChannelKind::Webhook => return webhook::drafts(config, bulletin),
        ChannelKind::Pagerduty => return pagerduty::drafts(config, bulletin, incidents),
        ChannelKind::Slack => slack::body,
        ChannelKind::Teams => teams::body,
        ChannelKind::Email => email::body,
    };
    let card = news::card(config, bulletin);
    let covers = bulletin.iter().map(|queued| (queued.id, 0..queued.notice.items.len())).collect();
    vec![draft(new_id(), &card.title, &render(&card), sole_workspace(bulletin), covers)]
}

/// A marked sample, for trying a channel. On PagerDuty it is a trigger of the least severity, then its resolve.
pub fn sample(config: &Config, kind: ChannelKind, channel: &str) -> Vec<Draft> {
    let text = format!("This is a test of the channel {channel}, sent by `planwatch notify test`. Nothing is wrong.");
    let card = Card::plain("[TEST] planwatch can reach this channel", Tone::Good, text, config.http.link(Page::Fleet));
    match kind {
        ChannelKind::Pagerduty => pagerduty::sample(&card),
        _ => vec![announce(kind, &card, json!({"type": "test", "channel": channel, "text": card.lead.concat()}))],
    }
}

/// Tells one channel that another, `broken`, is losing messages.
pub fn loss(config: &Config, kind: ChannelKind, broken: &str, error: &str) -> Draft {
    let title = format!("planwatch cannot deliver to the channel {broken}");
    let text = format!(
        "A message was refused, or its retries ran out: {error}. \
         Fix the channel, then run: planwatch notify retry {broken}"
    );
    let card = Card::plain(&title, Tone::Danger, text, config.http.link(Page::Deliveries));
    announce(kind, &card, json!({"type": "delivery_failed", "channel": broken, "error": error}))
}

/// The summary for a channel that missed messages, when nothing is open.
pub fn empty_summary(config: &Config, kind: ChannelKind) -> Draft {
    let text = "Some messages did not reach this channel. Nothing that is routed to it needs attention now.";
    let card = Card::plain("Summary: nothing is open", Tone::Good, text.to_owned(), config.http.link(Page::Fleet));
    announce(kind, &card, json!({"type": "summary", "events": [], "workspaces": [], "page": 1, "pages": 1}))
}

/// One message that is about no workspace. A webhook gets `for_webhook`, and people the card.
fn announce(kind: ChannelKind, card: &Card, for_webhook: Value) -> Draft {
    let id = new_id();
    let body = match kind {
        ChannelKind::Slack => slack::body(card),
        ChannelKind::Teams => teams::body(card),
        ChannelKind::Email => email::body(card),
        ChannelKind::Pagerduty => pagerduty::trigger(card, &id, "warning", "planwatch"),
        ChannelKind::Webhook => webhook::with_id(for_webhook, &id),
    };
    draft(id, &card.title, &body, None, Vec::new())
}

fn draft(id: String, summary: &str, body: &Value, workspace: Option<&str>, covers: Vec<(i64, Range<usize>)>) -> Draft {
    let (summary, workspace) = (card::line(summary, 300), workspace.map(str::to_owned));
    Draft { id, workspace, summary, body: body.to_string(), incident: None, covers }
}

fn sole_workspace<'a>(bulletin: &Bulletin<'a>) -> Option<&'a str> {
    match bulletin[..] {
        [only] => Some(&only.notice.workspace),
        _ => None,
    }
}

fn new_id() -> String {
    let mut random = [0; 12];
    getrandom::fill(&mut random).expect("the system has a source of random numbers");
    format!("msg_{}", hex::encode(random))
}
