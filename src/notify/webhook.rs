//! JSON for programs, and its signature after Standard Webhooks.

use std::ops::Range;

use anyhow::Context;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use sha2::Sha256;

use super::news::MASS_ADVICE;
use super::{draft, new_id, news, sole_workspace};
use crate::config::http::Page;
use crate::config::{Config, Secret};
use crate::domain::alert::{Bulletin, Draft, Item, Notice, Queued, Topic};

/// Of events in one page, far below the 1 MB at which common servers and proxies refuse a body.
const PAGE_BYTES: usize = 90_000;

pub(super) fn drafts(config: &Config, bulletin: &Bulletin) -> Vec<Draft> {
    if bulletin[0].notice.topic == Topic::Summary {
        let troubled: Vec<Value> = bulletin.iter().filter_map(|queued| health(&queued.notice)).collect();
        return pages(config, bulletin, json!({"type": "summary", "workspaces": troubled}));
    }
    let mut drafts = Vec::from_iter(health_draft(config, bulletin));
    for queued in bulletin.iter().filter(|queued| !queued.notice.items.is_empty()) {
        drafts.extend(pages(config, &vec![*queued], envelope(config, &queued.notice)));
    }
    drafts
}

fn envelope(config: &Config, notice: &Notice) -> Value {
    let run = notice.run.as_ref();
    let mut envelope = json!({
        "type": notice.topic,
        "workspace": notice.workspace,
        "run": run.map(|run| run.id),
        "commit": run.and_then(|run| run.commit.as_ref()),
        "first_run": notice.is_first_run(),
        "unconfirmed": run.is_some_and(|run| run.unconfirmed),
        "url": config.http.link(run.map_or(Page::Workspace(&notice.workspace), |run| Page::Run(run.id))),
    });
    if let Some(mass) = notice.mass {
        envelope["mass_disappearance"] = json!({"gone": mass.gone, "of": mass.of, "text": MASS_ADVICE});
    }
    envelope
}

fn health(notice: &Notice) -> Option<Value> {
    let mut health = json!(notice.health.as_ref()?);
    health["workspace"] = json!(notice.workspace);
    health["run"] = json!(notice.run.as_ref().map(|run| run.id));
    Some(health)
}

/// One message for a turn in health, however many workspaces share it.
fn health_draft(config: &Config, bulletin: &Bulletin) -> Option<Draft> {
    let alone = |queued: &&Queued| Queued {
        id: queued.id,
        notice: Notice { items: Vec::new(), mass: None, ..queued.notice.clone() },
    };
    let turned: Vec<Queued> = bulletin.iter().filter(|queued| queued.notice.health.is_some()).map(alone).collect();
    let workspaces: Vec<Value> = turned.iter().filter_map(|queued| health(&queued.notice)).collect();
    let mut body = if let [only] = &workspaces[..] { only.clone() } else { json!({}) };
    body["type"] = workspaces.first()?["status"].clone();
    let turned = turned.iter().collect();
    let (id, title) = (new_id(), news::card(config, &turned).title);
    (body["workspaces"], body["text"], body["at"]) = (json!(workspaces), json!(title), json!(turned[0].notice.at));
    Some(draft(id.clone(), &title, &with_id(body, &id), sole_workspace(&turned), Vec::new()))
}

fn pages(config: &Config, bulletin: &Bulletin, mut envelope: Value) -> Vec<Draft> {
    #[derive(Default)]
    struct Sheet<'a> {
        events: Vec<&'a Item>,
        covers: Vec<(i64, Range<usize>)>,
        bytes: usize,
    }
    let (mut sheets, mut sheet) = (Vec::new(), Sheet::default());
    for queued in bulletin {
        for (place, item) in queued.notice.items.iter().enumerate() {
            let bytes = serde_json::to_vec(item).map_or(0, |json| json.len());
            if sheet.bytes > 0 && sheet.bytes + bytes > PAGE_BYTES {
                sheets.push(std::mem::take(&mut sheet));
            }
            match sheet.covers.last_mut().filter(|(id, _)| *id == queued.id) {
                Some((_, places)) => places.end += 1,
                None => sheet.covers.push((queued.id, place..place + 1)),
            }
            sheet.events.push(item);
            sheet.bytes += bytes;
        }
    }
    sheets.push(sheet);
    let title = news::card(config, bulletin).title;
    (envelope["pages"], envelope["text"], envelope["at"]) =
        (json!(sheets.len()), json!(title), json!(bulletin[0].notice.at));
    let page = |(sheet, number): (Sheet, usize)| {
        let id = new_id();
        let mut body = with_id(envelope.clone(), &id);
        (body["page"], body["events"]) = (json!(number), json!(sheet.events));
        draft(id, &title, &body, sole_workspace(bulletin), sheet.covers)
    };
    sheets.into_iter().zip(1..).map(page).collect()
}

pub(super) fn with_id(mut body: Value, id: &str) -> Value {
    body["id"] = id.into();
    body
}

/// Several keys while one replaces another.
pub(super) struct Signer(Vec<Hmac<Sha256>>);

impl Signer {
    pub fn new(secret: &Secret) -> anyhow::Result<Self> {
        let key = |text: &str| {
            let bytes = STANDARD_PAD_INDIFFERENT.decode(text.strip_prefix("whsec_").unwrap_or(text)).ok()?;
            Hmac::new_from_slice(&bytes).ok().filter(|_| (24..=64).contains(&bytes.len()))
        };
        let keys: Option<Vec<_>> = secret.reveal()?.expose_secret().split_whitespace().map(key).collect();
        keys.filter(|keys| !keys.is_empty()).map(Self).with_context(|| {
            let key = secret.key();
            format!(
                "{key} must be whsec_ and 24 to 64 bytes in base64; make one: echo whsec_$(openssl rand -base64 32)"
            )
        })
    }

    pub fn sign(&self, id: &str, timestamp: i64, body: &str) -> String {
        let sign = |key: &Hmac<Sha256>| {
            let tag = key.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(body).finalize();
            format!("v1,{}", STANDARD.encode(tag.into_bytes()))
        };
        self.0.iter().map(sign).collect::<Vec<_>>().join(" ")
    }
}
