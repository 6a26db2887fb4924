//! The periodic report, wrapped for each kind of channel.

use serde_json::json;

use super::card::{Card, Entry, Section, line};
use super::email::Mail;
use super::{announce, draft, new_id};
use crate::domain::alert::{ChannelKind, Draft};
use crate::domain::report::{self, Report};
use crate::render;

pub fn report(kind: ChannelKind, report: &Report) -> Draft {
    let outline = render::report::outline(report);
    if kind == ChannelKind::Email {
        let mail = Mail {
            subject: line(&format!("{}. {}", outline.title, outline.verdict), 200),
            text: anstream::adapter::strip_str(&render::report::text(report)).to_string(),
            html: render::report::html(report),
        };
        return draft(new_id(), &outline.title, &json!(mail), None, Vec::new());
    }
    let card = Card {
        sections: outline.sections.iter().map(section).collect(),
        footer: outline.period,
        ..Card::plain(&outline.title, outline.tone, outline.verdict, report.link.clone())
    };
    announce(kind, &card, json!({"type": "report", "report": report}))
}

fn section(section: &report::Section) -> Section {
    Section {
        title: Some(section.title.clone()),
        entries: section.entries.iter().map(entry).collect(),
        more: section.more,
        more_command: "planwatch report --limit all",
    }
}

fn entry(entry: &report::Entry) -> Entry {
    let (before, address, after) = entry.parts();
    let (before, after) = if address.is_empty() { ("", entry.text.as_str()) } else { (before, after) };
    let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let severity = entry.severity.map(|severity| severity.as_str().to_uppercase());
    Entry {
        label: severity
            .into_iter()
            .chain(given(before.trim_end_matches([':', ' '])))
            .reduce(|a, b| format!("{a}, {b}")),
        subject: given(address),
        text: after.trim().to_owned(),
        details: entry.details.clone(),
        command: None,
        link: entry.link.clone(),
        count: 1,
    }
}
