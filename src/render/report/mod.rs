//! The report for a terminal, as Markdown and as one HTML file. Chat channels draw their own from its outline.

mod html;
mod outline;
mod verdict;

use super::history::document::{Block, Document};
use super::text::{BAD, DIM, GOOD, WARNING};
use crate::domain::report::{Report, Tone};
pub use html::html;
pub use outline::outline;
pub use verdict::verdict;

pub fn text(report: &Report) -> String {
    document(report).text()
}

pub fn markdown(report: &Report) -> String {
    document(report).markdown()
}

fn document(report: &Report) -> Document {
    let outline = outline(report);
    let style = match outline.tone {
        Tone::Good => GOOD,
        Tone::Warning => WARNING,
        Tone::Danger => BAD,
    };
    let mut document = Document::default();
    document.heading(outline.title).lines(DIM, [outline.period]).lines(style.bold(), [outline.verdict]);
    for section in outline.sections {
        document.heading(section.title).add(Block::Entries(section.entries)).lines(DIM, more(section.more));
    }
    document
}

fn more(entries: usize) -> Option<String> {
    (entries > 0).then(|| format!("And {entries} more: planwatch report --limit all shows them."))
}
