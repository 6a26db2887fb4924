//! Puts an engine's errors into our own words. Of its text, only an address, a file and a line get through.

mod signs;

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use super::output::{Diagnostic, Position, Range, Transcript};
use crate::domain::failure::{Category, Failure, Step};
pub(super) use signs::Remedy;
use signs::{BACKEND, DISK_FULL, KILLED, SIGNS, Sign, UNKNOWN};

/// Everything that a failed step said.
pub(super) struct Complaint {
    status: ExitStatus,
    errors: Vec<Diagnostic>,
    text: String,
    /// Whether the last thing that `init` announced was the backend.
    at_backend: bool,
}

impl Complaint {
    pub fn new(status: ExitStatus, stdout: Transcript, stderr: &Transcript) -> Self {
        let at_backend = stdout
            .text()
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .is_some_and(|line| line.contains("Initializing the backend"));
        let text = stderr.text();
        // Some wrappers put everything on stdout.
        let text = if text.trim().is_empty() && stdout.errors.is_empty() { stdout.text() } else { text };
        Self { status, errors: stdout.errors, text, at_backend }
    }

    pub fn remedy(&self) -> Option<Remedy> {
        self.read(|sign, _| sign.remedy)
    }

    pub fn asks_for_init(&self) -> bool {
        matches!(self.remedy(), Some(Remedy::Init | Remedy::ForgetSavedBackend | Remedy::DownloadAfresh))
    }

    pub fn failure(&self, step: Step, workspace: &str, modules: [&Path; 2]) -> Failure {
        self.read(|sign, error| {
            let mut failure = sign.failure(step);
            failure.next_step += &see_errors(workspace);
            if let Some(error) = error {
                failure.address = error.address.clone().or_else(|| error.blocked_address().map(str::to_owned));
                // Any program can print what looks like a place, so it has to be a real one.
                let place =
                    error.range.as_ref().and_then(|at| Some((real_file(&at.filename, modules)?, at.start.line)));
                (failure.file, failure.line) = place.unzip();
            }
            failure
        })
    }

    /// For the operator's terminal only.
    pub fn print(&self, step: Step, workspace: &str) {
        let mut text = String::new();
        for error in &self.errors {
            text += &format!("\nError: {}\n", error.summary);
            text.extend(error.address.iter().map(|address| format!("  with {address}\n")));
            text.extend(error.range.iter().map(|at| format!("  on {} line {}\n", at.filename, at.start.line)));
            text += &format!("{}\n", error.detail);
        }
        Self::print_text(step, workspace, &format!("{text}{}\n({})", self.text, self.status));
    }

    pub fn print_text(step: Step, workspace: &str, text: &str) {
        let mut text = anstream::adapter::strip_str(text).to_string();
        text.retain(|character| !character.is_control() || "\n\t".contains(character));
        eprintln!("{workspace}: {step} printed:\n{text}");
    }

    /// Finds the first sign, in their order, that any of the errors shows.
    fn read<T>(&self, answer: impl FnOnce(&Sign, Option<&Diagnostic>) -> T) -> T {
        // A wrapper passes on a SIGKILL as 128 + 9.
        if self.status.signal() == Some(9) || self.status.code() == Some(137) {
            return answer(&KILLED, None);
        }
        let printed = parse_text(&self.text);
        let errors: Vec<_> = self.errors.iter().chain(&printed).map(|error| (error, Words::of(error))).collect();
        let found = SIGNS.iter().find_map(|sign| {
            let (error, _) = errors.iter().find(|(_, words)| sign.is_in(words))?;
            Some((sign, *error))
        });
        match found {
            Some((sign, error)) => answer(sign, Some(error)),
            None => answer(
                if self.at_backend { &BACKEND } else { &UNKNOWN },
                errors.iter().map(|(error, _)| *error).find(|error| !error.summary.is_empty()),
            ),
        }
    }
}

/// The file as named from its module. Terragrunt names a unit's files by their path in the copy.
fn real_file(name: &str, [module, unit]: [&Path; 2]) -> Option<String> {
    let name = Path::new(name);
    if name.is_relative() {
        return module.join(name).is_file().then(|| name.display().to_string());
    }
    let mut bases = [(0, module)].into_iter().chain(unit.ancestors().enumerate());
    let (up, rest) = bases.find_map(|(up, base)| Some((up, name.strip_prefix(base).ok()?)))?;
    name.is_file().then(|| format!("{}{}", "../".repeat(up), rest.display()))
}

/// An error's text in lower case, with the engine's line wrapping undone.
struct Words {
    summary: String,
    all: String,
}

impl Words {
    fn of(error: &Diagnostic) -> Self {
        let plain = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        Self { summary: plain(&error.summary), all: plain(&format!("{} {}", error.summary, error.detail)) }
    }
}

/// The errors in plain output, without warnings and quoted code. Text outside any error has no summary.
fn parse_text(text: &str) -> Vec<Diagnostic> {
    let mut found = vec![Diagnostic::default()];
    for line in anstream::adapter::strip_str(text).to_string().lines() {
        let line = line.trim_start_matches(['│', ' ', '\t']);
        if let Some((severity @ ("Error" | "Warning"), summary)) = line.split_once(": ") {
            found.push(Diagnostic { severity: severity.into(), summary: summary.into(), ..Diagnostic::default() });
        } else if let Some(current) = found.last_mut() {
            let is_code = line.split_once(':').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
            match place(line) {
                Some(range) => current.range = current.range.take().or(Some(range)),
                None if is_code => {}
                None => current.detail.extend([line, "\n"]),
            }
        }
    }
    found.retain(|it| it.severity != "Warning");
    found
}

/// From `on main.tf line 3, in resource "a" "b":`.
fn place(line: &str) -> Option<Range> {
    let (filename, rest) = line.strip_prefix("on ")?.split_once(" line ")?;
    let line = rest.split([',', ':']).next()?.parse().ok()?;
    Some(Range { filename: filename.to_owned(), start: Position { line } })
}

pub(super) fn see_errors(workspace: &str) -> String {
    format!(" `planwatch scan {workspace} --show-errors` prints the engine's own text.")
}

/// For trouble with planwatch's own files.
pub(super) fn own_files(step: Step) -> impl Fn(io::Error) -> Failure {
    move |error| match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => DISK_FULL.failure(step),
        _ => Failure::new(
            Category::Other,
            step,
            format!("planwatch cannot use its working files: {error}"),
            "Check that it may write to data_dir and TMPDIR.",
        ),
    }
}

/// For an error of ours that names a configuration key.
pub(super) fn misconfigured(step: Step) -> impl Fn(anyhow::Error) -> Failure {
    move |error| Failure::new(Category::Other, step, format!("{error:#}"), "Then run `planwatch check`.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn category(stderr: &str) -> Category {
        let complaint =
            Complaint::new(ExitStatus::from_raw(1 << 8), Transcript::default(), &Transcript::read(stderr.as_bytes()));
        complaint.failure(Step::Plan, "app", [Path::new("/"); 2]).category
    }

    #[test]
    fn the_root_cause_is_found_through_wrapping_warnings_and_quoted_code() {
        let cases = [
            ("Error: reading Zone: api error Throttling: Rate\nexceeded", Category::Throttled),
            ("│ Error: No valid credential\n│ sources found\n│ i/o timeout", Category::Credentials),
            ("Error: Request cancelled\nThe ReadDataSource request was cancelled.", Category::OutOfMemory),
            ("Error: Plugin did not respond\nStack trace from the terraform-provider-x plugin:", Category::Other),
            ("Warning: rate limit is near\nError: Odd\n  3: name = \"forbidden\"", Category::Other),
            ("Error: Instance cannot be destroyed\nResource a_b.forbidden has", Category::PreventDestroy),
        ];
        for (stderr, expected) in cases {
            assert_eq!(category(stderr), expected, "{stderr}");
        }
    }
}
