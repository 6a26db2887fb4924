//! Reads what an engine prints, in bounded memory.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};

use serde::Deserialize;

/// Longer lines are cut.
const LONGEST_LINE: u64 = 1 << 20;
/// How much text, and separately how much of the errors' text, is kept.
const KEPT: usize = 256 << 10;

/// An error in the engine's words, which can quote secrets. It has no `Debug`, so that it reaches no log.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Diagnostic {
    pub severity: String,
    pub summary: String,
    pub detail: String,
    pub address: Option<String>,
    pub range: Option<Range>,
}

#[derive(Deserialize)]
pub(super) struct Range {
    pub filename: String,
    pub start: Position,
}

#[derive(Deserialize)]
pub(super) struct Position {
    pub line: u32,
}

#[derive(Deserialize)]
struct Message {
    #[serde(alias = "tofu")]
    terraform: Option<String>,
    diagnostic: Option<Diagnostic>,
    #[serde(rename = "@level")]
    _level: String,
}

/// One stream of one step.
#[derive(Default)]
pub(super) struct Transcript {
    pub version: Option<String>,
    pub errors: Vec<Diagnostic>,
    /// What `prevent_destroy` stopped: each address, or else the `file:line` of its block.
    pub blocked: Vec<String>,
    pub mocked: bool,
    /// The last of the lines that are not the engine's JSON messages.
    lines: VecDeque<String>,
    line_bytes: usize,
    error_bytes: usize,
}

impl Transcript {
    pub fn read(stream: impl Read) -> Self {
        let mut transcript = Self::default();
        each_line(stream, |line| match serde_json::from_slice::<Message>(line) {
            Ok(message) => transcript.add_message(message),
            Err(_) => transcript.add_line(String::from_utf8_lossy(line).into_owned()),
        });
        transcript
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(String::as_str).collect()
    }

    fn add_message(&mut self, message: Message) {
        self.version = self.version.take().or(message.terraform.filter(|version| is_version(version)));
        let Some(error) = message.diagnostic.filter(|it| it.severity == "error") else { return };
        self.blocked.extend(error.blocked());
        if self.error_bytes < KEPT {
            self.error_bytes += error.summary.len() + error.detail.len() + size_of::<Diagnostic>();
            self.errors.push(error);
        }
    }

    fn add_line(&mut self, line: String) {
        self.mocked |= line.contains("but mock outputs provided");
        while self.line_bytes > KEPT
            && let Some(oldest) = self.lines.pop_front()
        {
            self.line_bytes -= oldest.len();
        }
        self.line_bytes += line.len();
        self.lines.push_back(line);
    }
}

impl Diagnostic {
    pub fn is_prevent_destroy(&self) -> bool {
        self.summary.ends_with("nstance cannot be destroyed")
    }

    pub fn blocked_address(&self) -> Option<&str> {
        let rest = self.detail.strip_prefix("Resource ").filter(|_| self.is_prevent_destroy())?;
        let rest = rest.strip_prefix("instance ").unwrap_or(rest);
        let end = rest.find(" has lifecycle.prevent_destroy set").or_else(|| rest.find(" has prevent_destroy set"))?;
        Some(&rest[..end])
    }

    fn blocked(&self) -> Option<String> {
        let place = self.range.as_ref().filter(|_| self.is_prevent_destroy());
        let place = place.map(|range| format!("{}:{}", range.filename, range.start.line));
        self.blocked_address().map(str::to_owned).or(place)
    }
}

/// The version in the output of `version`.
pub(super) fn version(text: &str) -> Option<(bool, String)> {
    text.lines().find_map(|line| {
        let (product, version) = line.trim().split_once(" v")?;
        (["Terraform", "OpenTofu"].contains(&product) && is_version(version))
            .then(|| (product == "OpenTofu", version.to_owned()))
    })
}

fn is_version(text: &str) -> bool {
    text.len() < 40
        && text.starts_with(|first: char| first.is_ascii_digit())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || ".-+".contains(it))
}

/// A state names its serial before any of its values.
pub(super) fn serial(state: impl Read) -> Option<i64> {
    let mut head = Vec::new();
    state.take(64 << 10).read_to_end(&mut head).ok()?;
    let head = String::from_utf8_lossy(&head);
    let after_name = head.split_once("\"serial\":")?.1.trim_start();
    after_name.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}

fn each_line(stream: impl Read, mut visit: impl FnMut(&[u8])) {
    let mut reader = BufReader::with_capacity(64 << 10, stream);
    let mut line = Vec::new();
    while reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        if !line.ends_with(b"\n") {
            reader.skip_until(b'\n').ok();
            line.push(b'\n');
        }
        visit(&line);
        line.clear();
    }
}
