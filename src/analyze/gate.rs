//! Decides whether a plan may pass.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::domain::analysis::Analysis;
use crate::domain::finding::{Finding, Kind, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailOn {
    /// That severity, or a worse one.
    Severity(Severity),
    Kind(Kind),
    DataLoss,
}

impl FailOn {
    pub fn matches(self, finding: &Finding) -> bool {
        // An action that we do not know may well delete the object.
        let may_delete = finding.kind == Kind::Unknown;
        match self {
            Self::Severity(least) => finding.severity >= least,
            Self::Kind(kind) => finding.kind == kind || (may_delete && matches!(kind, Kind::Replace | Kind::Destroy)),
            Self::DataLoss => finding.loses_data() || (may_delete && finding.holds_data),
        }
    }
}

impl FromStr for FailOn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().replace('_', "-").eq_ignore_ascii_case("data-loss") {
            return Ok(Self::DataLoss);
        }
        text.parse().map(Self::Severity).or_else(|severity| {
            text.parse().map(Self::Kind).map_err(|kind| {
                format!(
                    "use data-loss, a severity ({}) or a kind ({})",
                    severity.known.join(", "),
                    kind.known.join(", ")
                )
            })
        })
    }
}

impl fmt::Display for FailOn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Severity(severity) => severity.as_str(),
            Self::Kind(kind) => kind.as_str(),
            Self::DataLoss => "data-loss",
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Gate {
    pub fail_on: Vec<FailOn>,
    /// Addresses whose destroy or replacement is meant.
    pub allow: BTreeSet<String>,
    pub max_data_loss: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Verdict<'a> {
    /// `None` when nothing could fail it.
    pub passed: Option<bool>,
    /// The addresses of the findings that match `fail_on` and are not allowed, worst first.
    pub tripped: Vec<&'a str>,
    pub allowed: Vec<&'a str>,
    pub unmatched_allows: Vec<&'a str>,
    /// How many data stores go, allowed or not.
    pub data_loss: usize,
    pub too_much_data_loss: bool,
}

impl Gate {
    pub fn allows(&self, finding: &Finding) -> bool {
        matches!(finding.kind, Kind::Replace | Kind::Destroy | Kind::Deposed | Kind::Unknown)
            && self.allow.contains(&finding.address)
    }

    pub fn is_tripped_by(&self, finding: &Finding) -> bool {
        self.fail_on.iter().any(|rule| rule.matches(finding)) && !self.allows(finding)
    }

    pub fn judge<'a>(&'a self, analysis: &'a Analysis) -> Verdict<'a> {
        let addresses = |is_one: fn(&Self, &Finding) -> bool| {
            let mut seen = BTreeSet::new();
            let found = analysis.findings.iter().filter(|finding| is_one(self, finding));
            found.map(|finding| finding.address.as_str()).filter(|address| seen.insert(*address)).collect::<Vec<_>>()
        };
        let (tripped, allowed) = (addresses(Self::is_tripped_by), addresses(Self::allows));
        let used: BTreeSet<&str> = allowed.iter().copied().collect();
        let data_loss = analysis.findings.iter().filter(|finding| FailOn::DataLoss.matches(finding)).count();
        let too_much_data_loss = self.max_data_loss.is_some_and(|most| data_loss > most);
        let is_complete = !analysis.errored && analysis.partial.is_none();
        let is_set = !self.fail_on.is_empty() || self.max_data_loss.is_some();
        Verdict {
            passed: is_set.then_some(is_complete && tripped.is_empty() && !too_much_data_loss),
            unmatched_allows: self.allow.iter().map(String::as_str).filter(|address| !used.contains(address)).collect(),
            tripped,
            allowed,
            data_loss,
            too_much_data_loss,
        }
    }
}
