//! Keeps users' text as text in terminals, Markdown and tables.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::domain::finding::Severity;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

pub fn severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Critical => BAD.bold(),
        Severity::High => BAD,
        Severity::Medium => WARNING,
        Severity::Low => AnsiColor::Cyan.on_default(),
        Severity::Info => DIM,
    }
}

/// One line that cannot move the cursor or reorder what follows: such characters are spelled as HCL escapes.
pub fn terminal(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let is_printable_ascii = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_printable_ascii || !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' => safe.extend(c.escape_default()),
            _ if is_unsafe(c) => _ = write!(safe, "\\u{:04x}", u32::from(c)),
            _ => safe.push(c),
        }
    }
    safe.into()
}

/// [`terminal`] text in a style.
pub fn paint(style: Style, text: &str) -> impl Display + '_ {
    std::fmt::from_fn(move |f| write!(f, "{style}{}{style:#}", terminal(text)))
}

/// Prose for Markdown, in a table or outside one: no markup, HTML, link or mention comes of it.
pub fn markdown(text: &str) -> String {
    let text = terminal(text);
    let mut safe = String::with_capacity(text.len() + 8);
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        match c {
            // An underscore inside a word is no emphasis, and every address has some.
            '_' if before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric) => safe.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => safe.extend(['\\', c]),
            '-' | '+' | '=' if at == 0 => safe.extend(['\\', c]),
            '.' | ')' if at > 0 && before.bytes().all(|byte| byte.is_ascii_digit()) => safe.extend(['\\', c]),
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            // Mentions and bare links are found after escapes are undone, so only a character between stops them.
            '@' => safe.push_str("@&#8203;"),
            ':' if after.starts_with("//") => safe.push_str(":&#8203;"),
            '.' if before.ends_with("www") => safe.push_str("&#8203;."),
            _ => safe.push(c),
        }
    }
    safe
}

/// A Markdown code span, for addresses and paths.
pub fn markdown_code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", terminal(text))
}

/// Each cell comes from [`markdown`] or [`markdown_code`].
pub fn markdown_table(headers: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = format!("| {} |\n|{}\n", headers.join(" | "), "---|".repeat(headers.len()));
    for row in rows {
        for cell in row {
            // A pipe ends a cell even inside a code span.
            _ = write!(table, "| {} ", cell.replace("\\|", "|").replace('|', "\\|"));
        }
        table.push_str("|\n");
    }
    table
}

pub struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn styled(style: Style, text: impl Display) -> Self {
        Self { text: terminal(&text.to_string()).into_owned(), style }
    }

    pub fn severity(severity: Severity) -> Self {
        Self::styled(severity_style(severity), severity)
    }

    pub fn plain(text: impl Display) -> Self {
        Self::styled(PLAIN, text)
    }
}

/// Aligned columns for a terminal. Nothing is wrapped or cut, so that an address can be copied.
pub fn table(headers: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> String {
    /// A longer cell pushes its own row out, rather than widening every row.
    const WIDEST_COLUMN: usize = 72;
    let header = headers.iter().map(|name| Cell::styled(BOLD, name.to_uppercase())).collect();
    let rows: Vec<Vec<Cell>> = std::iter::once(header).chain(rows).collect();
    let width = |column: usize| {
        let widths = rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.text.width());
        widths.filter(|width| *width <= WIDEST_COLUMN).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..headers.len()).map(width).collect();
    let mut table = String::new();
    for row in &rows {
        for (Cell { text, style }, width) in row.iter().zip(&widths) {
            _ = write!(table, "{style}{text}{style:#}{:1$}", "", width.saturating_sub(text.width()) + 2);
        }
        table.truncate(table.trim_end_matches(' ').len());
        table.push('\n');
    }
    table
}
