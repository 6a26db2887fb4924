//! Holds `findings --at`, `show`, `diff` and the trend to a naive replay of random runs.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use planwatch::app::history;
use planwatch::domain::finding::{Finding, Kind, Severity};
use planwatch::domain::history::{FindingQuery, LapseReason, Paging, PlanFinding, Scope};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::fleet::{Fleet, analysis, finding, on_both_databases};
use crate::support::scaled;

const KINDS: [Kind; 3] = [Kind::Replace, Kind::Drift, Kind::Update];
const PATHS: [&[&str]; 3] = [&["ami"], &["ami", "subnet_id"], &["subnet_id"]];
const WORKSPACES: usize = 3;

#[derive(Clone, Debug)]
enum Step {
    Complete(Vec<Finding>),
    Partial(Vec<Finding>),
    Failed,
}

/// Paths, by kind and address.
type State = BTreeMap<(Kind, String), Vec<String>>;

/// A copy of everything, after each run.
struct Snapshot {
    run: i64,
    at: Timestamp,
    open: State,
    failing: bool,
}

fn steps() -> impl Strategy<Value = Vec<(usize, Step)>> {
    let one = |((kind, resource), paths): ((usize, u8), usize)| {
        finding(KINDS[kind], Severity::Medium, &format!("aws_instance.web[{resource}]"), PATHS[paths])
    };
    let plan = prop::collection::btree_map((0..3_usize, 0..3_u8), 0..3_usize, 0..7);
    let plan = plan.prop_map(move |plan| plan.into_iter().map(one).collect::<Vec<_>>());
    let step = prop_oneof![4 => plan.clone().prop_map(Step::Complete), 1 => plan.prop_map(Step::Partial), 1 => Just(Step::Failed)];
    prop::collection::vec((0..WORKSPACES, step), 40..41)
}

fn state<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> State {
    let findings: Vec<_> = findings.into_iter().collect();
    let state: State = findings.iter().map(|one| ((one.kind, one.address.clone()), one.paths.clone())).collect();
    assert_eq!(state.len(), findings.len(), "a finding is listed twice");
    state
}

fn of_plan<'a>(findings: impl IntoIterator<Item = &'a PlanFinding>) -> State {
    state(findings.into_iter().map(|one| &one.finding))
}

#[test]
fn the_past_equals_a_naive_replay() {
    let rounds = scaled(1, 60);
    let configuration: String = (0..rounds * WORKSPACES).map(|number| format!("[workspaces.w{number}]\n")).collect();
    on_both_databases(&configuration, |fleet| {
        let mut runner = TestRunner::deterministic();
        for round in 0..rounds {
            let steps = steps().new_tree(&mut runner).unwrap().current();
            for (name, snapshots) in replay(fleet, round, steps) {
                fleet.runtime.block_on(async {
                    check_moments(fleet, &name, &snapshots).await;
                    check_diffs(fleet, &snapshots).await;
                    check_trend(fleet, &name, &snapshots).await;
                });
            }
        }
    });
}

fn replay(fleet: &Fleet, round: usize, steps: Vec<(usize, Step)>) -> BTreeMap<String, Vec<Snapshot>> {
    let mut snapshots = BTreeMap::<String, Vec<Snapshot>>::new();
    for (number, (workspace, step)) in steps.into_iter().enumerate() {
        let (name, at) = (format!("w{}", round * WORKSPACES + workspace), fleet.hours_ago(500 - 12 * number as i64));
        let earlier = snapshots.entry(name.clone()).or_default();
        let before = earlier.last().map(|last| last.open.clone()).unwrap_or_default();
        let (open, planned) = match &step {
            Step::Complete(plan) => (state(plan), Some(analysis(plan, true))),
            Step::Partial(plan) => (before.into_iter().chain(state(plan)).collect(), Some(analysis(plan, false))),
            Step::Failed => (before, None),
        };
        let run = fleet.record(&name, at, planned).run.id;
        earlier.push(Snapshot { run, at, open, failing: !matches!(step, Step::Complete(_)) });
    }
    snapshots
}

fn last_by(snapshots: &[Snapshot], time: Timestamp) -> Option<&Snapshot> {
    snapshots.iter().rfind(|snapshot| snapshot.at <= time)
}

async fn check_moments(fleet: &Fleet, name: &str, snapshots: &[Snapshot]) {
    for snapshot in snapshots {
        assert_eq!(of_plan(&history::run(&fleet.app, snapshot.run).await.unwrap().findings), snapshot.open);
        for time in [-1, 0, 3_600_000].map(|ms| snapshot.at + SignedDuration::from_millis(ms)) {
            let query = FindingQuery { scope: Scope::of(name), at: Some(time.to_string()), ..FindingQuery::default() };
            let answer = history::findings(&fleet.app, &query, Paging::ALL, fleet.started).await.unwrap();
            let then = last_by(snapshots, time);
            let open = then.map(|then| then.open.clone()).unwrap_or_default();
            assert_eq!(state(answer.findings.iter().map(|one| &one.stored.finding)), open, "{name} at {time}");
            let lapse = then.map_or(Some(LapseReason::Unchecked), |then| then.failing.then_some(LapseReason::Failing));
            let reasons: Vec<_> = answer.caveats.iter().map(|caveat| caveat.reason).collect();
            assert_eq!(reasons, Vec::from_iter(lapse), "{name} at {time}");
        }
    }
}

async fn check_diffs(fleet: &Fleet, snapshots: &[Snapshot]) {
    let pairs =
        snapshots.iter().enumerate().flat_map(|(at, from)| snapshots[at..].iter().step_by(3).map(move |to| (from, to)));
    for (from, to) in pairs.chain(snapshots.windows(2).flat_map(|two| [(&two[0], &two[1]), (&two[1], &two[0])])) {
        let diff = history::diff(&fleet.app, from.run, to.run).await.unwrap();
        let only = |one: &State, other: &State| -> State {
            one.clone().into_iter().filter(|(key, _)| !other.contains_key(key)).collect()
        };
        let differs = |(key, paths): &(_, Vec<String>)| from.open.get(key).is_some_and(|before| before != paths);
        let gone = diff.resolved.iter().map(|one| &one.before).chain(&diff.unverified);
        assert_eq!(of_plan(&diff.opened), only(&to.open, &from.open));
        assert_eq!(of_plan(gone), only(&from.open, &to.open));
        assert_eq!(
            of_plan(diff.changed.iter().map(|one| &one.after)),
            to.open.clone().into_iter().filter(differs).collect()
        );
        assert_eq!(diff.warnings.len(), usize::from(from.failing) + usize::from(to.failing));
    }
}

async fn check_trend(fleet: &Fleet, name: &str, snapshots: &[Snapshot]) {
    for point in history::trend(&fleet.app, &Scope::of(name), 23, 1, fleet.hours_ago(8)).await.unwrap() {
        let open = last_by(snapshots, point.at).into_iter().flat_map(|then| then.open.keys());
        assert_eq!(point.open.medium as usize, open.filter(|(kind, _)| *kind != Kind::Update).count());
    }
}
