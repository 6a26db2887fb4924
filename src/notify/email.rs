//! Email, as text and as HTML.

use askama::Template;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::card::Card;
use crate::domain::report::Tone;

/// Gmail cuts a message off at about 100 KB.
const MOST_BYTES: usize = 90_000;

/// What is stored; the sender adds the addresses.
#[derive(Serialize, Deserialize)]
pub(super) struct Mail {
    pub subject: String,
    pub text: String,
    pub html: String,
}

#[derive(Template)]
#[template(path = "mail.html")]
struct Html<'a> {
    card: &'a Card,
    color: &'a str,
}

pub(super) fn body(card: &Card) -> Value {
    json!(card.fit(render, |mail| mail.html.len() <= MOST_BYTES))
}

fn render(card: &Card) -> Mail {
    let color = match card.tone {
        Tone::Danger => "#b42318",
        Tone::Warning => "#b54708",
        Tone::Good => "#067647",
    };
    Mail { subject: format!("[planwatch] {}", card.title), text: text(card), html: Html { card, color }.to_string() }
}

/// The card as plain text.
pub(super) fn text(card: &Card) -> String {
    let mut paragraphs = vec![card.title.clone()];
    paragraphs.extend(card.lead.iter().cloned());
    for section in &card.sections {
        paragraphs.extend(section.title.clone());
        for entry in &section.entries {
            let lines = entry.details.iter().chain(&entry.command).chain(&entry.link);
            paragraphs.push(lines.fold(entry.headline(), |text, line| format!("{text}\n    {line}")));
        }
        paragraphs.extend(section.rest());
    }
    paragraphs.extend(card.link.iter().chain([&card.footer]).filter(|text| !text.is_empty()).cloned());
    paragraphs.join("\n\n") + "\n"
}
