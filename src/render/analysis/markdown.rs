//! Findings as one pull-request comment.

use std::fmt::Write;

use super::Review;
use crate::domain::finding::Finding;
use crate::render::text::{markdown, markdown_code, terminal};
use crate::render::words;

/// GitHub takes 65,536 characters. The rest is for our closing lines and for whatever a job adds.
const MOST_BYTES: usize = 60_000;
/// Keeps the summary within the comment, however long the addresses in it.
const LONGEST_SUMMARY_LINE: usize = 1_000;

impl Review<'_> {
    pub fn to_markdown(&self) -> String {
        let mut out = format!("### planwatch: {}\n\n", self.headline());
        for (_, line) in self.summary() {
            _ = writeln!(out, "- {}", markdown(&line[..line.floor_char_boundary(LONGEST_SUMMARY_LINE)]));
        }
        out.push('\n');
        let is_major = |finding: &&Finding| finding.alerts_by_default() || self.gate.is_tripped_by(finding);
        let (major, minor): (Vec<_>, Vec<_>) = self.listed().partition(is_major);
        let entry = |finding: &&Finding| entry(finding, self.mark(finding));
        write_what_fits(&mut out, major.iter().map(entry));
        write_folded(&mut out, &words::tally(minor.iter().copied()), minor.iter().map(entry));
        let noise = self.analysis.noise.iter().map(|one| {
            format!("- {} {}: {}\n", markdown_code(&one.address), markdown_code(&one.path), markdown(one.reason))
        });
        write_folded(&mut out, "Noise", noise);
        out
    }
}

fn write_folded(out: &mut String, title: &str, entries: impl ExactSizeIterator<Item = String>) {
    if entries.len() > 0 {
        _ = write!(out, "<details><summary>{title}</summary>\n\n");
        write_what_fits(out, entries);
        out.push_str("\n</details>\n\n");
    }
}

fn write_what_fits(out: &mut String, entries: impl ExactSizeIterator<Item = String>) {
    let mut left = entries.len();
    for entry in entries {
        if out.len() + entry.len() > MOST_BYTES {
            _ = write!(out, "\n_{left} more did not fit; `--format json` has them all._\n\n");
            return;
        }
        out.push_str(&entry);
        left -= 1;
    }
}

fn entry(finding: &Finding, mark: Option<&str>) -> String {
    let subject = markdown_code(&words::subject(finding));
    let mut out = format!("**{}** {subject} {}", finding.severity, words::what(finding));
    if let Some(location) = words::location(finding) {
        _ = write!(out, " ({})", markdown_code(&location));
    }
    if let Some(mark) = mark {
        _ = write!(out, " **[{mark}]**");
    }
    out.push('\n');
    if let Some(why) = words::why(finding) {
        _ = writeln!(out, "- {}", markdown(&why));
    }
    for note in &finding.notes {
        let (prose, code) = note.text.split_once('\n').unwrap_or((&note.text, ""));
        _ = writeln!(out, "- {}", markdown(prose));
        if !code.is_empty() {
            // An indented block has no fence that its text could close.
            out.push('\n');
            code.lines().for_each(|line| _ = writeln!(out, "      {}", terminal(line)));
            out.push('\n');
        }
    }
    if let Some(step) = words::next_step(finding) {
        _ = writeln!(out, "- **Next:** {step}");
    }
    out + "\n"
}
