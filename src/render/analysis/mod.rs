//! One plan's findings for a terminal, a pull request or a script.

mod markdown;
mod terminal;

use anstyle::Style;
use serde::Serialize;

use super::text::{BAD, DIM, GOOD, WARNING};
use super::words::{count, list, tally};
use crate::analyze::gate::{Gate, Verdict};
use crate::domain::analysis::Analysis;
use crate::domain::finding::{Finding, Kind};

pub use terminal::finding_text;

/// Addresses and files named in a line of the summary.
const NAMED: usize = 5;

/// Serialises as the JSON format, which always has every finding.
#[derive(Serialize)]
pub struct Review<'a> {
    #[serde(flatten)]
    pub analysis: &'a Analysis,
    /// What could not be read of the source.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub lifecycle_unknown: &'a [String],
    #[serde(rename = "gate")]
    pub verdict: Verdict<'a>,
    #[serde(skip)]
    pub gate: &'a Gate,
    #[serde(skip)]
    pub show_audit: bool,
}

impl Review<'_> {
    fn is_listed(&self, finding: &Finding) -> bool {
        finding.kind != Kind::Audit || self.show_audit || self.gate.is_tripped_by(finding)
    }

    fn listed(&self) -> impl Iterator<Item = &Finding> + Clone {
        self.analysis.findings.iter().filter(|finding| self.is_listed(finding))
    }

    fn mark(&self, finding: &Finding) -> Option<&'static str> {
        let tripped = self.gate.is_tripped_by(finding).then_some("fails the gate");
        tripped.or_else(|| self.gate.allows(finding).then_some("allowed"))
    }

    fn headline(&self) -> String {
        let found = tally(self.listed());
        let losses = self.listed().filter(|finding| finding.loses_data()).count();
        match (found.is_empty(), self.analysis.partial) {
            (true, None) => "No resource changes and no drift".to_owned(),
            (true, Some(_)) => "No verdict: the plan is partial".to_owned(),
            (false, _) if losses > 0 => format!("{found}; {} will be lost", count(losses, "data store")),
            (false, _) => found,
        }
    }

    /// Everything but the findings, most pressing first.
    fn summary(&self) -> Vec<(Style, String)> {
        let Self { analysis, verdict, lifecycle_unknown: unread, .. } = self;
        let counts = analysis.counts;
        let audits = analysis.findings.iter().filter(|finding| !self.is_listed(finding)).count();
        let partial =
            analysis.partial.map(|why| format!("Partial: {}, so there may be more than this.", why.explain()));
        let unmatched = (!verdict.unmatched_allows.is_empty())
            .then(|| format!("--allow matches no destroy or replacement: {}.", list(&verdict.unmatched_allows, NAMED)));
        let unknown = (!unread.is_empty()).then(|| {
            let unread = list(unread, NAMED);
            format!("Lifecycle unknown: could not read {unread}. Run init, then validate, in the --source folder.")
        });
        let plan = format!("Plan: {} to add, {} to change, {} to destroy.", counts.add, counts.change, counts.destroy);
        let audit = (audits > 0)
            .then(|| format!("Weak lifecycle settings in {}; --show-audit lists them.", count(audits, "resource")));
        let noise = (counts.noise > 0).then(|| {
            let hint = if analysis.noise.is_empty() { "; --show-noise lists it" } else { "" };
            format!("Drift in {} was set aside as noise{hint}.", count(counts.noise as usize, "resource"))
        });
        let mass_deletion = analysis.findings.iter().flat_map(|one| &one.notes).find(|one| one.code == "mass_deletion");
        let gate_style = if verdict.passed == Some(true) { GOOD } else { BAD };
        let lines = [
            (gate_style, self.gate_line()),
            (BAD, partial),
            (BAD, mass_deletion.map(|note| note.text.to_string())),
            (WARNING, unmatched),
            (WARNING, unknown),
            (DIM, Some(plan)),
            (DIM, audit),
            (DIM, noise),
        ];
        lines.into_iter().filter_map(|(style, line)| Some((style, line?))).collect()
    }

    fn gate_line(&self) -> Option<String> {
        let Self { verdict, gate, .. } = self;
        if verdict.passed? {
            return Some("Gate passed.".to_owned());
        }
        let rules = gate.fail_on.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
        let reasons = [
            (!verdict.tripped.is_empty())
                .then(|| format!("--fail-on {rules} matches {}", list(&verdict.tripped, NAMED))),
            gate.max_data_loss.filter(|_| verdict.too_much_data_loss).map(|most| {
                format!("{} would go, and --max-data-loss is {most}", count(verdict.data_loss, "data store"))
            }),
            self.analysis.partial.map(|_| "a partial plan never passes".to_owned()),
        ];
        Some(format!("Gate failed: {}.", reasons.into_iter().flatten().collect::<Vec<_>>().join("; ")))
    }
}
