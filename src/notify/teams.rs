//! An Adaptive Card for a Microsoft Teams workflow. All text is in text runs, which Teams does not read as Markdown.

use serde_json::{Value, json};

use super::card::{Card, Entry};
use crate::domain::report::Tone;

/// Teams takes about 28 KB, and adds some of its own.
const MOST_BYTES: usize = 20_000;

pub(super) fn body(card: &Card) -> Value {
    card.fit(render, |body| body.to_string().len() <= MOST_BYTES)
}

fn render(card: &Card) -> Value {
    let color = match card.tone {
        Tone::Danger => "Attention",
        Tone::Warning => "Warning",
        Tone::Good => "Good",
    };
    let mut body =
        vec![block("Default", [run(&card.title, json!({"weight": "Bolder", "size": "Large", "color": color}))])];
    body.extend(card.lead.iter().map(|text| block("Default", [plain(text)])));
    for section in &card.sections {
        let title = |text: &String| block("Large", [run(text, json!({"weight": "Bolder", "size": "Medium"}))]);
        body.extend(section.title.iter().map(title));
        body.extend(section.entries.iter().flat_map(entry));
        body.extend(section.rest().map(|text| block("Default", [plain(&text)])));
    }
    if !card.footer.is_empty() {
        body.push(block("Medium", [run(&card.footer, json!({"isSubtle": true, "size": "Small"}))]));
    }
    let content = json!({
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "msteams": {"width": "Full"},
        "body": body,
        "actions": Vec::from_iter(card.link.as_ref().map(|url| open(url, "Open in planwatch"))),
    });
    let attachment =
        json!({"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null, "content": content});
    json!({"type": "message", "attachments": [attachment]})
}

fn entry(entry: &Entry) -> Vec<Value> {
    let headline = [
        entry.label.as_ref().map(|label| run(&format!("{label} "), json!({"weight": "Bolder"}))),
        entry.subject.as_ref().map(|subject| code(&format!("{subject} "))),
        Some(plain(&entry.text)),
        entry
            .link
            .as_ref()
            .map(|url| run(" Details", json!({"color": "Accent", "selectAction": open(url, "Details")}))),
    ];
    let details = entry.details.iter().map(|text| plain(text)).chain(entry.command.as_deref().map(code));
    let details = details.map(|detail| block("None", [detail]));
    [block("Medium", headline.into_iter().flatten())].into_iter().chain(details).collect()
}

fn block(spacing: &str, runs: impl IntoIterator<Item = Value>) -> Value {
    json!({"type": "RichTextBlock", "spacing": spacing, "inlines": Vec::from_iter(runs)})
}

fn run(text: &str, mut style: Value) -> Value {
    style["type"] = "TextRun".into();
    // Teams would replace {{DATE(…)}} and {{TIME(…)}}, even in a text run.
    style["text"] = text.replace("{{", "{\u{200b}{").into();
    style
}

fn plain(text: &str) -> Value {
    run(text, json!({}))
}

fn code(text: &str) -> Value {
    run(text, json!({"fontType": "Monospace"}))
}

fn open(url: &str, title: &str) -> Value {
    json!({"type": "Action.OpenUrl", "title": title, "url": url})
}
