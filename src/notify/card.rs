//! A message for people, worded but not yet escaped, and how it is cut down to fit a service.

use crate::domain::report::Tone;
use crate::render::text::terminal;

/// How many entries of each section are shown in full, and how many at all; the fullest first.
const ABRIDGEMENTS: [(usize, usize); 9] =
    [(15, 40), (10, 25), (5, 20), (3, 12), (2, 6), (1, 3), (1, 1), (0, 1), (0, 0)];
/// No abridgement shows more of an alert's findings than this.
pub(super) const MOST_ENTRIES: usize = ABRIDGEMENTS[0].1;

#[derive(Clone, Debug)]
pub(super) struct Card {
    pub title: String,
    pub tone: Tone,
    /// In Slack's markup, and from the configuration alone.
    pub mentions: Vec<String>,
    pub lead: Vec<String>,
    pub sections: Vec<Section>,
    pub footer: String,
    pub link: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Section {
    pub title: Option<String>,
    pub entries: Vec<Entry>,
    /// How many things are left out.
    pub more: usize,
    /// The command that lists them.
    pub more_command: &'static str,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Entry {
    /// Such as `CRITICAL, new`.
    pub label: Option<String>,
    /// An address, set as code.
    pub subject: Option<String>,
    pub text: String,
    pub details: Vec<String>,
    pub command: Option<String>,
    pub link: Option<String>,
    /// How many things it stands for.
    pub count: usize,
}

impl Card {
    pub fn plain(title: &str, tone: Tone, text: String, link: Option<String>) -> Self {
        let (mentions, sections, footer) = Default::default();
        Self { title: title.to_owned(), tone, mentions, lead: vec![text], sections, footer, link }
    }

    /// The fullest rendering that `fits`. `render` gets a card whose every text is one line of bounded length.
    pub fn fit<T>(&self, render: impl Fn(&Card) -> T, fits: impl Fn(&T) -> bool) -> T {
        let [fuller @ .., shortest] = ABRIDGEMENTS;
        let render = |(in_full, shown)| render(&self.abridged(in_full, shown));
        fuller.into_iter().map(render).find(fits).unwrap_or_else(|| render(shortest))
    }

    fn abridged(&self, in_full: usize, shown: usize) -> Self {
        // In a long report, the first section matters most.
        let weights = [if self.sections.len() > 2 { 3 } else { 1 }].into_iter().chain(std::iter::repeat(1));
        let sections = self.sections.iter().zip(weights);
        Self {
            title: line(&self.title, 150),
            tone: self.tone,
            mentions: self.mentions.clone(),
            lead: self.lead.iter().map(|text| line(text, 500)).collect(),
            sections: sections.map(|(section, weight)| section.abridged(in_full * weight, shown * weight)).collect(),
            footer: line(&self.footer, 300),
            link: self.link.clone(),
        }
    }

    /// The worst thing in it, for a notification.
    pub fn headline(&self) -> Option<String> {
        match self.sections.first() {
            Some(Section { title: None, entries, .. }) => entries.first().map(Entry::headline),
            _ => self.lead.first().cloned(),
        }
    }
}

impl Section {
    fn abridged(&self, in_full: usize, shown: usize) -> Self {
        Self {
            title: self.title.as_ref().map(|title| line(title, 150)),
            entries: self.entries.iter().take(shown).zip(0..).map(|(one, n)| one.abridged(n < in_full)).collect(),
            more: self.more + self.entries.iter().skip(shown).map(|entry| entry.count).sum::<usize>(),
            more_command: self.more_command,
        }
    }

    pub fn rest(&self) -> Option<String> {
        (self.more > 0).then(|| format!("… and {} more. See them all: {}", self.more, self.more_command))
    }
}

impl Entry {
    fn abridged(&self, in_full: bool) -> Self {
        Self {
            label: self.label.as_ref().map(|label| line(label, 150)),
            subject: self.subject.as_ref().map(|subject| line(subject, 300)),
            text: line(&self.text, 400),
            details: self.details.iter().take(if in_full { 10 } else { 0 }).map(|text| line(text, 400)).collect(),
            command: self.command.clone().filter(|_| in_full),
            link: self.link.clone(),
            count: self.count,
        }
    }

    pub fn headline(&self) -> String {
        let label = self.label.as_ref().map(|label| format!("{label}: ")).unwrap_or_default();
        let subject = self.subject.as_ref().map(|subject| format!("{subject} ")).unwrap_or_default();
        format!("{label}{subject}{}", self.text)
    }
}

/// One line of at most `most` characters. A long one loses its middle, since an address ends in what tells it apart.
pub(super) fn line(text: &str, most: usize) -> String {
    let text = terminal(text);
    let length = text.chars().count();
    if length <= most {
        return text.into_owned();
    }
    let (head, tail) = (most * 2 / 3, most - most * 2 / 3 - 1);
    text.chars().take(head).chain(['…']).chain(text.chars().skip(length - tail)).collect()
}
