//! Findings for a terminal. The summary comes last, where a long listing leaves the reader.

use std::fmt::Write;

use super::Review;
use crate::domain::finding::Finding;
use crate::render::text::{BAD, BOLD, Cell, DIM, WARNING, paint, severity_style, table, terminal};
use crate::render::words;

/// As wide as the longest severity and the gap after it.
const INDENT: &str = "          ";

impl Review<'_> {
    pub fn to_terminal(&self) -> String {
        let mut out = String::new();
        for finding in self.listed() {
            write_finding(&mut out, finding, self.mark(finding));
            if !finding.notes.is_empty() || words::next_step(finding).is_some() {
                out.push('\n');
            }
        }
        if !self.analysis.noise.is_empty() {
            let rows =
                self.analysis.noise.iter().map(|one| [&one.address, &one.path, one.reason].map(Cell::plain).into());
            end_paragraph(&mut out);
            out += &table(&["noise", "path", "reason"], rows);
        }
        end_paragraph(&mut out);
        _ = writeln!(out, "{}.", paint(BOLD, &self.headline()));
        for (style, line) in self.summary().iter().rev() {
            _ = writeln!(out, "{}", paint(*style, line));
        }
        out
    }

    /// The lines of the summary that call for action.
    pub fn warnings(&self) -> String {
        let pressing = self.summary().into_iter().filter(|(style, _)| [BAD, WARNING].contains(style));
        pressing.map(|(style, line)| format!("{}\n", paint(style, &line))).collect()
    }
}

fn end_paragraph(out: &mut String) {
    if !out.is_empty() && !out.ends_with("\n\n") {
        out.push('\n');
    }
}

/// One finding in full.
pub fn finding_text(finding: &Finding) -> String {
    let mut out = String::new();
    write_finding(&mut out, finding, None);
    out
}

fn write_finding(out: &mut String, finding: &Finding, mark: Option<&str>) {
    let (severity, subject) = (finding.severity.as_str(), words::subject(finding));
    let (label, gap) = (paint(severity_style(finding.severity), severity), &INDENT[severity.len()..]);
    _ = write!(out, "{label}{gap}{} {}", paint(BOLD, &subject), words::what(finding));
    if let Some(location) = words::location(finding) {
        _ = write!(out, "  {}", paint(DIM, &location));
    }
    if let Some(mark) = mark {
        _ = write!(out, "  [{}]", paint(WARNING, mark));
    }
    out.push('\n');
    if let Some(why) = words::why(finding) {
        _ = writeln!(out, "{INDENT}{}", terminal(&why));
    }
    for note in &finding.notes {
        let mut lines = note.text.lines().map(terminal);
        _ = writeln!(out, "{INDENT}- {} {}", lines.next().unwrap_or_default(), paint(DIM, &format!("({})", note.code)));
        lines.for_each(|line| _ = writeln!(out, "{INDENT}    {line}"));
    }
    if let Some(step) = words::next_step(finding) {
        _ = writeln!(out, "{INDENT}{} {step}", paint(BOLD, "Next:"));
    }
}
