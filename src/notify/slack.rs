//! Slack's Block Kit.

use serde_json::{Value, json};

use super::card::{Card, Entry, Section, line};
use crate::domain::report::Tone;

const MOST_BLOCKS: usize = 50;
const MOST_IN_SECTION: usize = 3000;
const MOST_IN_HEADER: usize = 150;
/// Slack refuses messages of about 13,000 characters, though its documented limits allow more.
const MOST_IN_ALL: usize = 12_000;

pub(super) fn body(card: &Card) -> Value {
    card.fit(render, |body| {
        let blocks = body["blocks"].as_array().map_or(&[][..], Vec::as_slice);
        let length = |block: &Value| block["text"]["text"].as_str().map_or(0, str::len);
        blocks.len() <= MOST_BLOCKS
            && blocks.iter().all(|block| length(block) <= MOST_IN_SECTION)
            && body.to_string().len() <= MOST_IN_ALL
    })
}

fn render(card: &Card) -> Value {
    let mut blocks =
        vec![json!({"type": "header", "text": {"type": "plain_text", "text": header(card), "emoji": false}})];
    let mentions = card.mentions.join(" ");
    if !mentions.is_empty() {
        // Not verbatim, so that Slack looks up a bare @handle.
        blocks.push(json!({"type": "section", "text": {"type": "mrkdwn", "text": mentions}}));
    }
    let lead: Vec<String> = card.lead.iter().map(|text| prose(text)).collect();
    let texts = pack(lead).into_iter().chain(card.sections.iter().flat_map(section));
    blocks.extend(texts.map(|text| json!({"type": "section", "text": mrkdwn(&text)})));
    let footer = [Some(prose(&card.footer)), card.link.as_ref().map(|url| link(url, "Open in planwatch"))];
    let footer: Vec<Value> = footer.iter().flatten().filter(|text| !text.is_empty()).map(|text| mrkdwn(text)).collect();
    if !footer.is_empty() {
        blocks.push(json!({"type": "context", "elements": footer}));
    }
    let notification = [Some(card.title.clone()), card.headline()].into_iter().flatten().collect::<Vec<_>>().join(". ");
    // `parse` keeps Slack from finding a bare @channel or a link in the notification's text.
    json!({"text": prose(&notification), "blocks": blocks, "parse": "none", "unfurl_links": false})
}

fn header(card: &Card) -> String {
    let sign = match card.tone {
        Tone::Danger => '🚨',
        Tone::Warning => '🔶',
        Tone::Good => '✅',
    };
    // Cut before escaping, so that no entity is cut, and measured after.
    let cut = |most| escape(&format!("{sign} {}", line(&card.title, most)));
    (20..MOST_IN_HEADER).rev().map(cut).find(|text| text.encode_utf16().count() <= MOST_IN_HEADER).unwrap_or_default()
}

fn section(section: &Section) -> Vec<String> {
    let title = section.title.as_ref().map(|title| format!("*{}*", prose(title)));
    pack(title.into_iter().chain(section.entries.iter().map(entry)).chain(section.rest()))
}

fn entry(entry: &Entry) -> String {
    let label = entry.label.as_ref().map(|label| format!("*{}*", prose(label)));
    let link = entry.link.as_ref().map(|url| link(url, "Details"));
    let headline = [label, entry.subject.as_deref().map(code), Some(prose(&entry.text)), link];
    let details = entry.details.iter().map(|text| prose(text)).chain(entry.command.as_deref().map(code));
    let headline = headline.into_iter().flatten().collect::<Vec<_>>().join(" ");
    details.fold(headline, |text, detail| format!("{text}\n>{detail}"))
}

/// Joins paragraphs into blocks short enough that Slack does not fold them behind "See more".
fn pack(paragraphs: impl IntoIterator<Item = String>) -> Vec<String> {
    const UNFOLDED: usize = 600;
    let mut blocks: Vec<String> = Vec::new();
    for paragraph in paragraphs {
        match blocks.last_mut().filter(|block| block.len() + paragraph.len() < UNFOLDED) {
            Some(block) => *block += &format!("\n{paragraph}"),
            None => blocks.push(paragraph),
        }
    }
    blocks
}

fn mrkdwn(text: &str) -> Value {
    json!({"type": "mrkdwn", "text": text, "verbatim": true})
}

fn link(url: &str, label: &str) -> String {
    format!("<{}|{label}>", escape(url))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn code(text: &str) -> String {
    format!("`{}`", escape(text).replace('`', "ˋ"))
}

/// Slack has no escape for its marks of emphasis, so one that could open a span becomes a look-alike.
fn prose(text: &str) -> String {
    let text = escape(text);
    let before = [' '].into_iter().chain(text.chars());
    let plain = |(before, character): (char, char)| match character {
        '`' => 'ˋ',
        '*' => '∗',
        '~' => '∼',
        '_' if !before.is_alphanumeric() => 'ˍ',
        other => other,
    };
    before.zip(text.chars()).map(plain).collect()
}
