//! What differs between any two plans, stored or not.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use utoipa::ToSchema;

use super::{PlanFinding, TimelineEvent};
use crate::domain::finding::{Finding, Kind};
use crate::domain::run::Run;
use crate::domain::tracked::{EventKind, Outcome};

/// One of the two plans.
pub struct Plan {
    pub side: Side,
    pub findings: Vec<PlanFinding>,
    /// Why the findings may not be all.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Side {
    /// A file's name, or `run 12`.
    pub name: String,
    pub complete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Diff {
    pub from: Side,
    pub to: Side,
    pub opened: Vec<PlanFinding>,
    pub changed: Vec<Change>,
    pub resolved: Vec<Resolution>,
    /// Missing from a plan that was not complete, which proves nothing.
    pub unverified: Vec<PlanFinding>,
    pub unchanged: Vec<PlanFinding>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Change {
    #[serde(flatten)]
    pub after: PlanFinding,
    pub before: Finding,
    pub paths_removed: Vec<String>,
    pub paths_kept: Vec<String>,
    pub paths_added: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Resolution {
    #[serde(flatten)]
    pub before: PlanFinding,
    /// Known only when the history between the two plans is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
}

impl Diff {
    /// `between` holds the events that led from one plan to the other, oldest first, if they are known.
    pub fn new(from: Plan, to: Plan, between: &[TimelineEvent]) -> Self {
        let outcomes: BTreeMap<&str, Outcome> =
            between.iter().filter_map(|event| Some((event.finding.as_str(), event.outcome?))).collect();
        let changed = drifted_further(&from.findings, between);
        let (pairs, gone) = pair_up(from.findings, to.findings);
        let mut diff = Self {
            from: from.side,
            to: to.side,
            opened: Vec::new(),
            changed: Vec::new(),
            resolved: Vec::new(),
            unverified: Vec::new(),
            unchanged: Vec::new(),
            warnings: [from.warnings, to.warnings].concat(),
        };
        for (before, after) in pairs {
            let told = after.id.as_deref().is_some_and(|id| changed.contains(id));
            match before {
                None => diff.opened.push(after),
                Some(before) if told || differs(&before, &after.finding) => {
                    diff.changed.push(Change::new(before, after))
                }
                Some(_) => diff.unchanged.push(after),
            }
        }
        for before in gone {
            let outcome = before.id.as_deref().and_then(|id| outcomes.get(id)).copied();
            if diff.to.complete || outcome.is_some() {
                diff.resolved.push(Resolution { before, outcome });
            } else {
                diff.unverified.push(before);
            }
        }
        diff
    }
}

impl Change {
    fn new(before: Finding, after: PlanFinding) -> Self {
        let [old, new] = [&before, &after.finding].map(|finding| finding.paths.iter().collect::<BTreeSet<_>>());
        Self {
            paths_removed: old.difference(&new).copied().cloned().collect(),
            paths_kept: old.intersection(&new).copied().cloned().collect(),
            paths_added: new.difference(&old).copied().cloned().collect(),
            before,
            after,
        }
    }
}

/// No value is stored, but a change of drift that leaves its paths as they were can only be one of value.
fn drifted_further<'a>(from: &[PlanFinding], between: &'a [TimelineEvent]) -> BTreeSet<&'a str> {
    let mut paths: BTreeMap<_, _> =
        from.iter().filter_map(|one| Some((one.id.as_ref()?, &one.finding.paths))).collect();
    let mut further = BTreeSet::new();
    for event in between.iter().filter(|event| event.kind == Kind::Drift) {
        if paths.insert(&event.finding, &event.paths) == Some(&event.paths) && event.event == EventKind::Changed {
            further.insert(event.finding.as_str());
        }
    }
    further
}

type Pair = (Option<Finding>, PlanFinding);
/// Gives a key that an earlier finding and its later self share. The flag is set for the later one.
type Tie<'a> = &'a dyn Fn(&PlanFinding, bool) -> Option<String>;

/// Gives each later finding with the earlier one that it continues, and the earlier ones that none does.
fn pair_up(earlier: Vec<PlanFinding>, later: Vec<PlanFinding>) -> (Vec<Pair>, Vec<PlanFinding>) {
    let place = |one: &Finding, address: &str| format!("{} {:?} {address}", one.kind, one.deposed);
    // The surest tie first, so that a move onto another finding's old address pairs rightly.
    let ties: [Tie; 4] = [
        &|one, _| one.id.clone(),
        &|one, _| Some(place(&one.finding, one.finding.previous_address.as_ref()?)),
        &|PlanFinding { finding, .. }, is_later| {
            Some(place(finding, if is_later { finding.previous_address.as_ref()? } else { &finding.address }))
        },
        &|one, _| Some(place(&one.finding, &one.finding.address)),
    ];
    let mut earlier: Vec<Option<PlanFinding>> = earlier.into_iter().map(Some).collect();
    let mut pairs: Vec<Pair> = later.into_iter().map(|one| (None, one)).collect();
    for tie in ties {
        let keys = earlier.iter().enumerate().filter_map(|(at, one)| Some((tie(one.as_ref()?, false)?, at)));
        let index: foldhash::HashMap<String, usize> = keys.collect();
        for (before, after) in pairs.iter_mut().filter(|(before, _)| before.is_none()) {
            *before = tie(after, true).and_then(|key| Some(earlier[*index.get(&key)?].take()?.finding));
        }
    }
    (pairs, earlier.into_iter().flatten().collect())
}

fn differs(before: &Finding, after: &Finding) -> bool {
    let drifted_again = after.kind == Kind::Drift
        && before.evidence.iter().zip(&after.evidence).any(|(before, after)| before.new != after.new);
    drifted_again
        || (&before.address, &before.paths, &before.reason) != (&after.address, &after.paths, &after.reason)
        || (before.severity, before.order, before.drift) != (after.severity, after.order, after.drift)
}
