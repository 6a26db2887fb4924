//! An answer laid out once, and written for a terminal or as Markdown.

use std::fmt::{self, Write};

use anstyle::Style;

use crate::domain::report::Entry;
use crate::render::text::{self, BOLD, Cell, DIM, PLAIN, markdown, markdown_code, paint, severity_style, terminal};

/// Everything in it is plain text, escaped when it is written.
#[derive(Default)]
pub struct Document(Vec<Block>);

pub enum Block {
    Heading(String),
    Lines(Style, Vec<String>),
    /// Those without a value are left out.
    Fields(Vec<(&'static str, Option<String>)>),
    Table(Vec<&'static str>, Vec<Vec<(Style, String)>>),
    Entries(Vec<Entry>),
    Command(String),
}

pub fn plain(text: impl ToString) -> (Style, String) {
    (PLAIN, text.to_string())
}

impl Document {
    /// A block with nothing in it is dropped.
    pub fn add(&mut self, block: Block) -> &mut Self {
        let empty = match &block {
            Block::Lines(_, lines) => lines.is_empty(),
            Block::Table(_, rows) => rows.is_empty(),
            Block::Entries(entries) => entries.is_empty(),
            Block::Heading(_) | Block::Fields(_) | Block::Command(_) => false,
        };
        self.0.extend((!empty).then_some(block));
        self
    }

    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.add(Block::Heading(text.into()))
    }

    pub fn lines(&mut self, style: Style, lines: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        self.add(Block::Lines(style, lines.into_iter().map(Into::into).collect()))
    }

    pub fn text(&self) -> String {
        let mut out = String::new();
        let mut tight = true;
        for block in &self.0 {
            if !tight {
                out.push('\n');
            }
            tight = matches!(block, Block::Heading(_));
            _ = block.write_text(&mut out);
        }
        out
    }

    pub fn markdown(&self) -> String {
        let blocks = self.0.iter().enumerate().map(|(place, block)| block.markdown(place == 0));
        blocks.collect::<Vec<_>>().join("\n")
    }
}

impl Block {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        match self {
            Self::Heading(text) => writeln!(out, "{}", paint(BOLD, text)),
            Self::Lines(style, lines) => lines.iter().try_for_each(|line| writeln!(out, "{}", paint(*style, line))),
            Self::Fields(fields) => {
                let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
                given(fields)
                    .try_for_each(|(name, value)| writeln!(out, "{DIM}{name:width$}{DIM:#}  {}", terminal(value)))
            }
            Self::Table(headers, rows) => {
                let cells =
                    |row: &Vec<(Style, String)>| row.iter().map(|(style, text)| Cell::styled(*style, text)).collect();
                out.write_str(&text::table(headers, rows.iter().map(cells)))
            }
            Self::Entries(entries) => entries.iter().try_for_each(|entry| write_entry(out, entry)),
            Self::Command(command) => command.lines().try_for_each(|line| writeln!(out, "  {}", terminal(line))),
        }
    }

    fn markdown(&self, first: bool) -> String {
        match self {
            Self::Heading(text) => format!("{} {}\n", if first { "#" } else { "##" }, markdown(text)),
            Self::Lines(_, lines) => lines.iter().map(|line| markdown(line) + "\n").collect::<Vec<_>>().join("\n"),
            Self::Fields(fields) => {
                given(fields).map(|(name, value)| format!("- **{name}:** {}\n", markdown(value))).collect()
            }
            Self::Table(headers, rows) => text::markdown_table(
                headers,
                rows.iter().map(|row| row.iter().map(|(_, text)| markdown(text)).collect()),
            ),
            Self::Entries(entries) => entries.iter().map(markdown_entry).collect(),
            Self::Command(command) => command.lines().map(|line| format!("    {}\n", terminal(line))).collect(),
        }
    }
}

fn given<'a>(fields: &'a [(&'static str, Option<String>)]) -> impl Iterator<Item = (&'a str, &'a str)> {
    fields.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?)))
}

fn write_entry(out: &mut String, entry: &Entry) -> fmt::Result {
    let (before, address, after) = entry.parts();
    let mut indent = 4;
    if let Some(severity) = entry.severity {
        let style = severity_style(severity);
        write!(out, "  {style}{severity:8}{style:#}")?;
        indent = 12;
    }
    write!(out, "  {}{}{}", terminal(before), paint(BOLD, address), terminal(after))?;
    if let Some(id) = &entry.finding {
        write!(out, "  {}", paint(DIM, id))?;
    }
    out.push('\n');
    entry.details.iter().try_for_each(|detail| writeln!(out, "{:indent$}{}", "", terminal(detail)))
}

fn markdown_entry(entry: &Entry) -> String {
    let (before, address, after) = entry.parts();
    let severity = entry.severity.map(|severity| format!("**{severity}** ")).unwrap_or_default();
    let address = if address.is_empty() { String::new() } else { markdown_code(address) };
    let id = match (&entry.finding, &entry.link) {
        (Some(id), Some(link)) => format!(" ([{id}](<{link}>))"),
        (Some(id), None) => format!(" (`{id}`)"),
        (None, _) => String::new(),
    };
    let details: String = entry.details.iter().map(|detail| format!("  - {}\n", markdown(detail))).collect();
    format!("- {severity}{}{address}{}{id}\n{details}", markdown(before), markdown(after))
}
