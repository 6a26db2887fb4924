use std::sync::Arc;

use jiff::Timestamp;

use super::*;
use crate::domain::acknowledgement::Acknowledgement;
use crate::domain::analysis::{Object, Partial, WatchedValue};
use crate::domain::finding::{Drift, Order, PathEvidence, Severity};
use crate::domain::tracked::{Status, StoredFinding};

const NO_NEWS: [&str; 0] = [];

/// A workspace's history, kept in memory as the store keeps it.
struct World {
    past: Past,
    made_from: Landmark,
    key: Digest,
}

impl World {
    fn new() -> Self {
        Self { past: Past::default(), made_from: Landmark { serial: Some(1), ..Landmark::default() }, key: Digest(1) }
    }

    fn applied(&mut self) -> &mut Self {
        self.made_from.serial = self.made_from.serial.map(|serial| serial + 1);
        self
    }

    fn provider(&mut self, version: &str) -> &mut Self {
        self.made_from.toolchain.providers.insert("example/hashicorp/aws".to_owned(), version.to_owned());
        self
    }

    fn acknowledge(&mut self) {
        let word = Acknowledgement { by: "ops".into(), reason: "known".into(), at: Timestamp::UNIX_EPOCH, until: None };
        self.past.open.iter_mut().for_each(|tracked| tracked.stored.acknowledged = Some(word.clone()));
    }

    fn see(&mut self, objects: &[(&str, Object)], findings: &[Finding]) -> Vec<String> {
        self.run(&plan(objects, findings))
    }

    fn run(&mut self, analysis: &Analysis) -> Vec<String> {
        let diff = compare(&self.past, analysis, &self.made_from, self.key);
        let line = |what: &str, finding: &Finding| format!("{what} {} {}", finding.kind, finding.address);
        let mut news: Vec<_> =
            diff.resolved.iter().map(|(one, outcome)| line(outcome.as_str(), &one.stored.finding)).collect();
        news.extend(diff.lost.iter().map(|entry| line("lost", &entry.finding)));
        news.extend(diff.opened.iter().map(|entry| line("opened", &entry.finding)));
        news.extend(diff.changed.iter().map(|(_, entry)| line("changed", &entry.finding)));

        let kept = || diff.changed.iter().chain(&diff.standing);
        let touched: Vec<_> = kept().map(|(one, _)| *one).chain(diff.resolved.iter().map(|(one, _)| *one)).collect();
        let untouched = self.past.open.iter().filter(|one| !touched.iter().any(|other| std::ptr::eq(*one, *other)));
        let entries = diff.opened.iter().chain(kept().map(|(_, entry)| entry));
        let open = untouched.cloned().chain(entries.cloned().map(track)).collect();
        self.past = Past { memory: diff.memory, open };
        news
    }

    fn only(&self) -> &Finding {
        assert_eq!(self.past.open.len(), 1);
        &self.past.open[0].stored.finding
    }
}

fn track(Entry { finding, trail }: Entry) -> Tracked {
    let stored = StoredFinding {
        id: String::new(),
        workspace: String::new(),
        status: Status::Open,
        finding,
        first_seen: Timestamp::UNIX_EPOCH,
        last_seen: Timestamp::UNIX_EPOCH,
        resolved_at: None,
        outcome: None,
        cause: None,
        acknowledged: None,
        ignored: None,
    };
    Tracked { stored, trail }
}

fn plan(objects: &[(&str, Object)], findings: &[Finding]) -> Analysis {
    let mut analysis = Analysis { findings: findings.to_vec(), ..Analysis::default() };
    analysis.inventory.objects =
        objects.iter().map(|(address, object)| (address.to_string(), object.clone())).collect();
    analysis
}

fn partial(analysis: Analysis) -> Analysis {
    Analysis { partial: Some(Partial::Errored), ..analysis }
}

/// With the digest `value` at the path `x`.
fn object(id: u64, value: u64) -> Object {
    Object {
        resource_type: "aws_thing".into(),
        id: Some(Digest(id)),
        prevent_destroy: Some(false),
        watched: vec![WatchedValue { path: "x".into(), digest: Digest(value), asked_for: false }],
        ..Object::default()
    }
}

fn store(id: u64, value: u64) -> Object {
    Object { holds_data: true, ..object(id, value) }
}

fn guarded(prevent_destroy: Option<bool>) -> Object {
    Object { prevent_destroy, ..object(1, 0) }
}

fn finding(kind: Kind, address: &str) -> Finding {
    Finding::new(kind, Severity::High, address, "aws_thing")
}

fn moving(kind: Kind, old: u64, new: u64) -> Finding {
    let evidence = PathEvidence { path: "x".into(), old: Digest(old), new: Some(Digest(new)), protective: false };
    let drift = (kind == Kind::Drift).then_some(Drift::Modified);
    Finding { paths: vec!["x".into()], evidence: vec![evidence], drift, ..finding(kind, "a") }
}

fn port(old: u64, new: u64) -> Finding {
    let mut drift = moving(Kind::Drift, old, new);
    drift.evidence[0].protective = true;
    drift
}

fn of_data(finding: Finding) -> Finding {
    Finding { holds_data: true, ..finding }
}

#[test]
fn a_standing_replacement_is_silent_though_its_planned_value_moves() {
    let mut world = World::new();
    assert_eq!(world.see(&[("a", object(1, 10))], &[moving(Kind::Replace, 10, 11)]), ["opened replace a"]);
    assert_eq!(world.see(&[("a", object(1, 10))], &[moving(Kind::Replace, 10, 12)]), NO_NEWS);
}

#[test]
fn other_paths_another_order_or_a_higher_severity_are_news() {
    type Edit = fn(&mut Finding);
    let edits: [(Edit, bool); 5] = [
        (|finding| finding.paths.push("y".into()), true),
        (|finding| finding.order = Some(Order::CreateFirst), true),
        (|finding| finding.severity = Severity::Critical, true),
        (|finding| finding.severity = Severity::Medium, false),
        (|finding| finding.notes.push(crate::domain::finding::Note::new("downtime", "reworded")), false),
    ];
    for (edit, is_news) in edits {
        let (mut world, mut replace) = (World::new(), moving(Kind::Replace, 10, 11));
        world.see(&[("a", object(1, 10))], &[replace.clone()]);
        edit(&mut replace);
        assert_eq!(world.see(&[("a", object(1, 10))], &[replace]) == ["changed replace a"], is_news);
    }
}

#[test]
fn a_replacement_ends_with_the_outcome_that_the_object_shows() {
    let after = |applied: bool, objects: &[(&str, Object)], findings: &[Finding]| {
        let mut world = World::new();
        world.see(&[("a", store(1, 10))], &[of_data(moving(Kind::Replace, 10, 11))]);
        if applied {
            world.applied();
        }
        world.see(objects, findings)
    };
    assert_eq!(after(false, &[("a", store(1, 10))], &[]), ["withdrawn replace a"]);
    assert_eq!(after(true, &[("a", store(1, 10))], &[]), ["withdrawn replace a"], "an unrelated apply");
    assert_eq!(after(true, &[("a", store(2, 11))], &[]), ["applied replace a"]);
    assert_eq!(after(true, &[("a", store(1, 11))], &[]), ["applied replace a"], "the id is a name, and stays");
    assert_eq!(after(true, &[], &[]), ["applied replace a"]);
    assert_eq!(
        after(false, &[("a", store(1, 10))], &[finding(Kind::Update, "a")]),
        ["superseded replace a", "opened update a"]
    );
    assert_eq!(
        after(true, &[("a", store(2, 11))], &[of_data(moving(Kind::Replace, 11, 12))]),
        ["applied replace a", "opened replace a"],
        "replaced, and planned again"
    );
}

#[test]
fn a_tainted_data_store_that_keeps_its_id_after_an_apply_is_not_called_withdrawn() {
    let mut world = World::new();
    world.see(&[("a", store(1, 10))], &[of_data(finding(Kind::Replace, "a"))]);
    assert_eq!(world.applied().see(&[("a", store(1, 10))], &[]), ["unknown replace a"]);
}

#[test]
fn a_partial_plan_opens_findings_but_resolves_none() {
    let mut world = World::new();
    world.see(&[("a", store(1, 0)), ("b", store(2, 0))], &[finding(Kind::Destroy, "a")]);
    assert_eq!(world.applied().run(&partial(plan(&[], &[finding(Kind::Replace, "c")]))), ["opened replace c"]);
    assert_eq!(world.see(&[], &[finding(Kind::Replace, "c")]), ["applied destroy a", "lost destroy b"]);
}

#[test]
fn a_data_store_that_goes_between_runs_is_told_once() {
    let mut world = World::new();
    world.see(&[("a", store(1, 0)), ("b", store(2, 0)), ("c", object(3, 0))], &[]);
    assert_eq!(world.applied().see(&[("b", store(9, 0))], &[]), ["lost destroy a", "lost replace b"]);
    assert_eq!(world.applied().see(&[("b", store(9, 0))], &[]), NO_NEWS);
}

#[test]
fn a_data_store_that_was_moved_forgotten_or_respelled_is_not_lost() {
    let start = |findings: &[Finding]| {
        let mut world = World::new();
        world.provider("5.0.0").see(&[("a", store(1, 0))], findings);
        world.applied();
        world
    };
    assert_eq!(start(&[]).see(&[("b", store(1, 0))], &[]), NO_NEWS);
    assert_eq!(start(&[finding(Kind::Forget, "a")]).see(&[], &[]), ["applied forget a"]);
    assert_eq!(start(&[]).provider("6.0.0").see(&[("a", store(2, 0))], &[]), NO_NEWS);
}

#[test]
fn a_new_digest_key_is_no_news() {
    let mut world = World::new();
    world.see(&[("a", store(1, 11))], &[moving(Kind::Drift, 10, 11), of_data(moving(Kind::Replace, 11, 10))]);
    world.key = Digest(2);
    assert_eq!(
        world.see(&[("a", store(7, 21))], &[moving(Kind::Drift, 20, 21), of_data(moving(Kind::Replace, 21, 20))]),
        NO_NEWS
    );
}

#[test]
fn a_finding_follows_a_moved_block() {
    let mut world = World::new();
    world.see(&[("a", object(1, 11))], &[moving(Kind::Drift, 10, 11)]);
    let mut moved = plan(&[("b", object(1, 11))], &[Finding { address: "b".into(), ..moving(Kind::Drift, 10, 11) }]);
    moved.inventory.moves.insert("a".into(), "b".into());
    assert_eq!(world.run(&moved), NO_NEWS);
    assert_eq!(world.run(&moved), NO_NEWS);
    assert_eq!(world.only().address, "b");
}

#[test]
fn drift_to_another_value_is_news_unless_it_moves_on_every_run() {
    let mut world = World::new();
    let mut drift_to = |value| world.see(&[("a", object(1, value))], &[moving(Kind::Drift, 10, value)]).len();
    assert_eq!([11, 11, 12, 13, 14, 15, 15, 16].map(&mut drift_to), [1, 0, 1, 0, 0, 0, 0, 1]);
}

#[test]
fn drift_ends_as_reverted_or_absorbed() {
    for (value, outcome) in [(10, "reverted drift a"), (11, "absorbed drift a"), (12, "unknown drift a")] {
        let mut world = World::new();
        world.see(&[("a", object(1, 11))], &[moving(Kind::Drift, 10, 11)]);
        assert_eq!(world.applied().see(&[("a", object(1, value))], &[]), [outcome]);
    }
    let mut world = World::new();
    world.see(&[("a", store(1, 0))], &[]);
    assert_eq!(
        world.see(&[], &[Finding { drift: Some(Drift::Deleted), ..finding(Kind::Drift, "a") }]),
        ["opened drift a"]
    );
    assert_eq!(world.applied().see(&[("a", store(2, 0))], &[]), ["reverted drift a"]);
}

#[test]
fn an_opened_port_outlasts_an_apply_and_closing_it_is_not_new_drift() {
    let mut world = World::new();
    world.see(&[("a", object(1, 11))], &[port(10, 11)]);
    assert_eq!(world.applied().see(&[("a", object(1, 11))], &[]), NO_NEWS);
    assert_eq!(world.see(&[("a", object(1, 11))], &[]), NO_NEWS);
    assert!(world.only().has_note("absorbed") && world.past.open[0].trail.held);
    assert_eq!(world.see(&[("a", object(1, 12))], &[port(11, 12)]), ["changed drift a"], "a second port");
    assert_eq!(world.see(&[("a", object(1, 10))], &[port(11, 10)]), ["reverted drift a"]);
    assert_eq!(world.see(&[("a", object(1, 10))], &[port(11, 10)]), NO_NEWS);
}

#[test]
fn a_port_opened_again_after_it_was_stored_and_closed_is_told_again() {
    let mut world = World::new();
    world.see(&[("a", object(1, 11))], &[port(10, 11)]);
    world.applied().see(&[("a", object(1, 11))], &[]);
    world.see(&[("a", object(1, 10))], &[port(11, 10)]);
    // The cloud matches the state again, so Terraform lists nothing.
    assert_eq!(world.see(&[("a", object(1, 11))], &[]), ["opened drift a"]);
    assert_eq!(world.see(&[("a", object(1, 11))], &[]), NO_NEWS);
}

#[test]
fn an_opened_port_is_absorbed_once_the_code_asks_for_it_or_someone_acknowledged_it() {
    let mut adopted = object(1, 11);
    adopted.watched[0].asked_for = true;
    for (after, acknowledged) in [(adopted, false), (object(1, 11), true)] {
        let mut world = World::new();
        world.see(&[("a", object(1, 11))], &[port(10, 11)]);
        if acknowledged {
            world.acknowledge();
        }
        assert_eq!(world.applied().see(&[("a", after)], &[]), ["absorbed drift a"]);
    }
}

#[test]
fn a_removed_guard_stays_open_until_it_is_back_and_unparsed_source_decides_nothing() {
    let mut world = World::new();
    let mut with = |prevent_destroy| world.see(&[("a", guarded(prevent_destroy))], &[]);
    assert_eq!(with(Some(true)), NO_NEWS);
    assert_eq!(with(None), NO_NEWS);
    assert_eq!(with(Some(false)), ["opened guard_removed a"]);
    assert_eq!(with(Some(false)), NO_NEWS);
    assert_eq!(with(None), NO_NEWS);
    assert_eq!(with(Some(true)), ["reverted guard_removed a"]);
}

#[test]
fn protection_that_a_plan_turns_off_is_one_finding_before_and_after_the_apply() {
    let protected = |on| Object { protection: Some((Arc::from("x"), on)), ..object(1, 0) };
    let planned = Finding { paths: vec!["x".into()], ..finding(Kind::GuardRemoved, "a") };
    let mut world = World::new();
    assert_eq!(world.see(&[("a", protected(true))], &[planned]), ["opened guard_removed a"]);
    assert_eq!(world.applied().see(&[("a", protected(false))], &[]), NO_NEWS);
    assert_eq!(world.applied().see(&[], &[]), ["applied guard_removed a"]);

    let mut world = World::new();
    world.see(&[("a", protected(true))], &[]);
    assert_eq!(world.see(&[("a", protected(false))], &[port(10, 0)]), ["opened drift a"], "by hand, it is told once");
}

#[test]
fn history_marks_provider_upgrades_and_perpetual_diffs() {
    let mut world = World::new();
    world.provider("5.0.0").see(&[("a", object(1, 10))], &[]);
    for _ in 0..2 {
        world.provider("6.0.0").see(&[("a", object(1, 10))], &[moving(Kind::Replace, 10, 11)]);
        assert!(world.only().has_note("provider_upgrade"));
    }

    let mut world = World::new();
    for _ in 0..2 {
        world.see(&[("a", object(1, 10))], &[moving(Kind::Update, 10, 11)]);
        assert!(world.only().notes.is_empty());
    }
    for _ in 0..2 {
        assert_eq!(world.applied().see(&[("a", object(1, 10))], &[moving(Kind::Update, 10, 11)]), NO_NEWS);
        assert_eq!(world.only().notes.iter().map(|note| &*note.code).collect::<Vec<_>>(), ["perpetual_diff"]);
    }
}
