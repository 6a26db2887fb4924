//! Sorts findings and workspaces into the report's sections.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::{Group, Listed, Member, Outage, Resolved, Sections, Silence, Totals, Unapplied, Weakness};
use crate::domain::finding::{Finding, Kind, Severity};
use crate::domain::history::{
    Health, Lapse, ListedFinding, TrendPoint, UNAPPLIED, Window, WorkspaceStatus, is_repeat_offender, needs_attention,
};
use crate::domain::tracked::Outcome;

/// A silence is about to end if it would before next week's report, with a day to spare.
const NOTICE: SignedDuration = SignedDuration::from_hours(8 * 24);
/// Critical entries are shown past a section's cap, up to this many.
const CRITICAL_SHOWN: usize = 100;
const MEMBERS_SHOWN: usize = 10;
const ADDRESSES_SHOWN: usize = 3;

pub struct Facts<'a> {
    pub window: Window,
    pub workspaces: Vec<WorkspaceStatus>,
    pub open: Vec<ListedFinding>,
    /// One for each resolution in the window.
    pub resolved: Vec<ListedFinding>,
    /// Those in the window that are over.
    pub lapses: Vec<Lapse>,
    /// The end and the reason of each `[[ignore]]` rule that has an end.
    pub expiring_rules: Vec<(Timestamp, String)>,
    pub trend: Vec<TrendPoint>,
    /// Gives the page of a finding's id.
    pub link: &'a (dyn Fn(&str) -> Option<String> + Sync),
    /// The most entries in a section, and members in a group.
    pub most: usize,
}

pub fn sections(facts: Facts) -> Sections {
    let matters = |one: &&ListedFinding| needs_attention(body(one).kind) && body(one).severity > Severity::Info;
    let (silenced, mut heard): (Vec<_>, Vec<_>) = facts.open.iter().partition(|one| is_silenced(one));
    heard.sort_by_key(|one| one.opened_at);
    let open: Vec<_> = heard.iter().copied().filter(matters).collect();
    let resolved: Vec<_> = facts.resolved.iter().filter(matters).collect();
    let (new, old): (Vec<_>, Vec<_>) = open.iter().partition(|one| one.opened_at > facts.window.since);
    let losses = facts.open.iter().filter(|one| body(one).loses_data()).collect();
    Sections {
        totals: totals(&facts, &open, silenced.len()),
        data_loss: facts.groups(worst_first(losses)),
        new: facts.groups(worst_first(new)),
        still_open: facts.groups(old),
        resolved: by_outcome(&facts, &resolved),
        unchecked: outages(&facts),
        recovered: recovered(&facts),
        silences_ending: silences(&facts),
        repeat_offenders: facts.groups(repeat_offenders(&open, &resolved)),
        unapplied: unapplied(&heard, facts.most),
        audit: audit(&heard, facts.most),
        median_seconds_to_resolve: median_to_resolve(&resolved),
        trend: facts.trend,
    }
}

fn body(one: &ListedFinding) -> &Finding {
    &one.stored.finding
}

fn is_silenced(one: &ListedFinding) -> bool {
    one.stored.acknowledged.is_some() || one.stored.ignored.is_some()
}

fn worst_first(mut findings: Vec<&ListedFinding>) -> Vec<&ListedFinding> {
    findings.sort_by_key(|one| (is_silenced(one), Reverse(body(one).severity), body(one).kind, &one.stored.workspace));
    findings
}

fn totals(facts: &Facts, open: &[&ListedFinding], silenced: usize) -> Totals {
    let lost = |one: &&ListedFinding| {
        one.stored.outcome == Some(Outcome::Applied) && body(one).loses_data() && one.stored.acknowledged.is_none()
    };
    let mut totals = Totals {
        workspaces: facts.workspaces.iter().filter(|one| one.health <= Health::Ok).count(),
        disabled: facts.workspaces.iter().filter(|one| one.health == Health::Disabled).count(),
        silenced,
        data_lost: facts.resolved.iter().filter(lost).count(),
        ..Totals::default()
    };
    open.iter().for_each(|one| totals.open.add(body(one).severity, 1));
    totals
}

/// Batches with equal keys, in the order of their first members.
fn gather<T, K: Ord>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut index, mut batches) = (BTreeMap::new(), Vec::<Vec<T>>::new());
    for item in items {
        let at = *index.entry(key(&item)).or_insert(batches.len());
        batches.resize_with(batches.len().max(at + 1), Vec::new);
        batches[at].push(item);
    }
    batches
}

/// An entry for each of the first `most` batches, none of which is empty.
fn list<T, E>(batches: Vec<Vec<T>>, most: usize, entry: impl Fn(&[T]) -> E) -> Listed<E> {
    Listed {
        count: batches.iter().map(Vec::len).sum(),
        entries: batches.iter().take(most).map(|batch| entry(batch)).collect(),
        more: batches.len().saturating_sub(most),
    }
}

/// The same thing happens for the same reason, to one block of code or after one upgrade.
fn cause_key(one: &ListedFinding) -> impl Ord + '_ {
    let finding = body(one);
    let upgrades = one.stored.cause.iter().flat_map(|cause| &cause.upgrades);
    let upgrades: Vec<_> =
        upgrades.filter(|_| finding.has_note("provider_upgrade")).map(|one| (&one.name, &one.to)).collect();
    let name =
        finding.address.rsplit_once(&format!("{}.", finding.resource_type)).map_or(&*finding.address, |(_, name)| name);
    let block = upgrades.is_empty().then(|| name.split('[').next());
    let what = (finding.kind, finding.severity, finding.order, finding.drift, finding.next_apply, finding.holds_data);
    let acknowledged = one.stored.acknowledged.as_ref().map(|ack| (&ack.by, &ack.reason));
    (what, &finding.resource_type, block, &finding.paths, &finding.reason, upgrades, acknowledged, &one.stored.ignored)
}

fn member(one: &ListedFinding) -> Member {
    Member { id: one.stored.id.clone(), workspace: one.stored.workspace.clone(), address: body(one).address.clone() }
}

fn workspaces_of<'a>(findings: impl IntoIterator<Item = &'a ListedFinding>) -> BTreeSet<String> {
    findings.into_iter().map(|one| one.stored.workspace.clone()).collect()
}

impl Facts<'_> {
    fn groups(&self, findings: Vec<&ListedFinding>) -> Listed<Group> {
        // A finding that flapped was resolved several times, and is still one finding.
        let mut seen = BTreeSet::new();
        let distinct = findings.into_iter().filter(|one| seen.insert(&one.stored.id));
        let mut batches = gather(distinct, |one| cause_key(one));
        let is_critical = |batch: &Vec<&ListedFinding>| body(batch[0]).severity == Severity::Critical;
        let past_cap = batches.get_mut(self.most..).unwrap_or_default();
        past_cap.sort_by_key(|batch| !is_critical(batch));
        let shown = self.most + past_cap.partition_point(is_critical).min(CRITICAL_SHOWN);
        list(batches, shown, |batch| {
            let members = batch.iter().take(self.most.max(MEMBERS_SHOWN)).filter(|_| batch.len() > 1);
            let mut finding = batch[0].clone();
            finding.stored.cause.take_if(|_| batch.iter().any(|one| one.stored.cause != batch[0].stored.cause));
            Group {
                link: (self.link)(&finding.stored.id),
                finding,
                count: batch.len(),
                workspaces: workspaces_of(batch.iter().copied()).into_iter().collect(),
                members: members.map(|one| member(one)).collect(),
            }
        })
    }
}

/// Those that are not good news come first.
fn by_outcome(facts: &Facts, resolved: &[&ListedFinding]) -> Vec<Resolved> {
    use Outcome::{Absorbed, Applied, Reverted, Superseded, Unknown, Withdrawn};
    let section = |outcome| {
        let findings = resolved.iter().copied().filter(|one| one.stored.outcome == Some(outcome));
        Resolved { outcome, findings: facts.groups(worst_first(findings.collect())) }
    };
    let sections = [Applied, Absorbed, Unknown, Reverted, Withdrawn, Superseded].map(section);
    sections.into_iter().filter(|section| section.findings.count > 0).collect()
}

fn outages(facts: &Facts) -> Listed<Outage> {
    let failure = |one: &WorkspaceStatus| one.last_run.as_ref().and_then(|run| run.failure.clone());
    let mut unchecked: Vec<_> = facts.workspaces.iter().filter(|one| one.health < Health::Ok).collect();
    unchecked.sort_by_key(|one| one.health);
    let batches = gather(unchecked, |one| (one.health, failure(one).map(|failure| failure.cause)));
    list(batches, facts.most, |batch| {
        let mut failure = failure(batch[0]);
        if let Some(failure) = failure.as_mut().filter(|_| batch.len() > 1) {
            (failure.file, failure.line, failure.address) = (None, None, None);
        }
        Outage {
            health: batch[0].health,
            failure,
            workspaces: batch.iter().map(|one| one.name.clone()).collect(),
            since: batch.iter().filter_map(|one| one.failing_since.or(one.last_complete_at)).min(),
        }
    })
}

fn recovered(facts: &Facts) -> Vec<String> {
    let lapsed = facts.lapses.iter().filter(|lapse| lapse.from.is_some());
    let lapsed: BTreeSet<_> = lapsed.filter_map(|lapse| lapse.workspace.as_ref()).collect();
    let recovered = facts.workspaces.iter().filter(|one| one.health == Health::Ok && lapsed.contains(&one.name));
    recovered.map(|one| one.name.clone()).collect()
}

fn silences(facts: &Facts) -> Listed<Silence> {
    let acknowledged = facts.open.iter().filter_map(|one| {
        let ack = one.stored.acknowledged.as_ref()?;
        Some((ack.until?, &ack.reason, Some(one)))
    });
    let rules = facts.expiring_rules.iter().map(|(until, reason)| (*until, reason, None));
    let soon = |until: &Timestamp| (SignedDuration::ZERO..=NOTICE).contains(&until.duration_since(facts.window.until));
    let mut ending: Vec<_> = acknowledged.chain(rules).filter(|(until, ..)| soon(until)).map(|one| vec![one]).collect();
    ending.sort_by_key(|batch| batch[0].0);
    list(ending, facts.most, |batch| {
        let (until, reason, finding) = batch[0];
        Silence { until, reason: reason.clone(), finding: finding.cloned() }
    })
}

fn repeat_offenders<'a>(open: &[&'a ListedFinding], resolved: &[&'a ListedFinding]) -> Vec<&'a ListedFinding> {
    let active = open.iter().chain(resolved).copied().filter(|one| !is_silenced(one));
    let mut offenders: Vec<_> = active.filter(|one| is_repeat_offender(body(one).kind, one.reopenings + 1)).collect();
    offenders.sort_by_key(|one| Reverse(one.reopenings));
    offenders
}

/// `open` is oldest first.
fn unapplied(open: &[&ListedFinding], most: usize) -> Listed<Unapplied> {
    let waiting = open.iter().copied().filter(|one| UNAPPLIED.contains(&body(one).kind));
    list(gather(waiting, |one| &one.stored.workspace), most, |batch| {
        let findings = || batch.iter().map(|one| body(one));
        Unapplied {
            workspace: batch[0].stored.workspace.clone(),
            changes: batch.len(),
            since: batch[0].opened_at,
            addresses: findings().take(ADDRESSES_SHOWN).map(|one| one.address.clone()).collect(),
            perpetual: findings().filter(|one| one.has_note("perpetual_diff")).map(|one| one.address.clone()).collect(),
        }
    })
}

fn audit(open: &[&ListedFinding], most: usize) -> Listed<Weakness> {
    let audited = open.iter().copied().filter(|one| body(one).kind == Kind::Audit);
    let notes = audited.flat_map(|one| body(one).notes.iter().map(move |note| (note, one)));
    let mut batches = gather(notes, |(note, _)| &note.code);
    batches.sort_by_key(|batch| Reverse(batch.len()));
    list(batches, most, |batch| Weakness {
        code: batch[0].0.code.to_string(),
        resources: batch.len(),
        workspaces: workspaces_of(batch.iter().map(|(_, one)| *one)).len(),
        example: member(batch[0].1),
        text: batch[0].0.text.to_string(),
    })
}

/// What was superseded has not been dealt with, and what went unseen was never open.
fn median_to_resolve(resolved: &[&ListedFinding]) -> Option<i64> {
    let dealt_with = resolved.iter().filter(|one| one.stored.outcome != Some(Outcome::Superseded));
    let lengths = dealt_with.filter_map(|one| Some(one.stored.resolved_at?.duration_since(one.opened_at)));
    let mut seconds: Vec<i64> = lengths.filter(SignedDuration::is_positive).map(|length| length.as_secs()).collect();
    seconds.sort_unstable();
    Some(seconds.get(seconds.len() / 2)?.midpoint(seconds[(seconds.len() - 1) / 2]))
}
