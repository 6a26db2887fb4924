//! The plain words for a finding, shared by every format and channel. They are not escaped.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::domain::finding::{Drift, Finding, Kind, NextApply, Order};
use crate::domain::tracked::{Cause, Commits};

const PATHS_NAMED: usize = 8;

/// `1 finding`, `2 findings`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and 3 more`.
pub fn list<T: AsRef<str>>(items: &[T], most: usize) -> String {
    let more = (items.len() > most).then(|| format!("{} more", items.len() - most));
    let named: Vec<&str> = items.iter().take(most).map(T::as_ref).chain(more.as_deref()).collect();
    match named.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => named.concat(),
    }
}

/// `2 replacements, 1 destroy, 3 drifted resources`.
pub fn tally<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let mut kinds = BTreeMap::new();
    findings.into_iter().for_each(|finding| *kinds.entry(finding.kind).or_insert(0) += 1);
    kinds.into_iter().map(|(kind, n)| count(n, noun(kind))).collect::<Vec<_>>().join(", ")
}

pub fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::Replace => "replacement",
        Kind::Destroy => "destroy",
        Kind::Drift => "drifted resource",
        Kind::GuardRemoved => "removed guard",
        Kind::Unknown => "unknown action",
        Kind::Deposed => "deposed object",
        Kind::Check => "failing check",
        Kind::Create => "create",
        Kind::Update => "update",
        Kind::Audit => "audit finding",
        Kind::Forget => "forgotten resource",
        Kind::Import => "import",
        Kind::Move => "move",
    }
}

/// The address, told apart from the current object's when this one is deposed.
pub fn subject(finding: &Finding) -> Cow<'_, str> {
    match &finding.deposed {
        Some(key) => format!("{} (deposed {key})", finding.address).into(),
        None => finding.address.as_str().into(),
    }
}

/// What happens, to follow the [`subject`]: `will be destroyed, with its data`.
pub fn what(finding: &Finding) -> &'static str {
    let create_first = finding.order == Some(Order::CreateFirst);
    match (finding.kind, finding.holds_data) {
        (Kind::Replace, true) if create_first => "will be replaced by an empty one, then destroyed with its data",
        (Kind::Replace, true) => "will be destroyed with its data, then created again",
        (Kind::Replace, false) if create_first => "will be replaced, the new one first",
        (Kind::Replace, false) => "will be destroyed, then created again",
        (Kind::Destroy, true) => "will be destroyed, with its data",
        (Kind::Destroy, false) => "will be destroyed",
        (Kind::Drift, true) if finding.drift == Some(Drift::Deleted) => "held data and was deleted outside Terraform",
        (Kind::Drift, false) if finding.drift == Some(Drift::Deleted) => "was deleted outside Terraform",
        (Kind::Drift, _) => "was changed outside Terraform",
        (Kind::GuardRemoved, _) => "is losing its guard against deletion",
        (Kind::Unknown, _) => "has an action that this version of planwatch does not know",
        (Kind::Deposed, true) => "was left by a failed replacement and will be deleted, with its data",
        (Kind::Deposed, false) => "was left by a failed replacement and will be deleted",
        (Kind::Check, _) => "fails a check",
        (Kind::Create, _) => "will be created",
        (Kind::Update, _) => "will be updated in place",
        (Kind::Audit, _) => "has weak lifecycle settings",
        (Kind::Forget, _) => "will leave the state, and keep existing",
        (Kind::Import, _) => "will be imported",
        (Kind::Move, _) => "will move in the state",
    }
}

/// Whole sentences on the cause and the attributes; `None` when [`what`] says it all.
pub fn why(finding: &Finding) -> Option<String> {
    let paths = (!finding.paths.is_empty()).then(|| list(&finding.paths, PATHS_NAMED));
    let reason = finding.reason.as_deref().map(reason);
    let cause = match (finding.kind, paths) {
        (Kind::Replace, Some(paths)) => match reason.filter(|reason| *reason != CANNOT_UPDATE) {
            Some(reason) => Some(format!("{reason} Also, {paths} cannot be changed in place.")),
            None => Some(format!("Forced by {paths}, which cannot be changed in place.")),
        },
        (Kind::Replace | Kind::Destroy | Kind::Unknown, _) => reason.map(Cow::into_owned),
        (Kind::Drift, paths) => paths.map(|paths| format!("Changed: {paths}.")),
        (Kind::Update, paths) => paths.map(|paths| format!("Changes {paths}.")),
        (Kind::GuardRemoved, paths) => paths.map(|paths| format!("Gone or going: {paths}.")),
        _ => None,
    };
    let moved = finding.previous_address.as_ref().map(|from| format!("Moved from {from}."));
    sentences([cause, finding.next_apply.map(|next| next_apply(next).to_owned()), moved])
}

const CANNOT_UPDATE: &str = "The provider cannot make the change in place.";

/// Terraform's `action_reason` as a sentence; one that we do not know is given as it is.
fn reason(code: &str) -> Cow<'_, str> {
    Cow::Borrowed(match code {
        "replace_because_cannot_update" => CANNOT_UPDATE,
        "replace_because_tainted" => "It is tainted: its creation failed part-way, or someone marked it.",
        "replace_by_request" => "The plan was made with -replace for it.",
        "replace_by_triggers" => "Something in its replace_triggered_by is changing.",
        "delete_because_no_resource_config" => "Its block, or its module's, is no longer in the code.",
        "delete_because_wrong_repetition" => "Its key no longer fits: count or for_each was added, removed or swapped.",
        "delete_because_count_index" => "Its index is beyond the new count.",
        "delete_because_each_key" => "Its key is no longer in for_each.",
        "delete_because_no_module" => "The module instance that holds it is no longer in the code.",
        "delete_because_no_move_target" => "A moved block sends it to an address that has no resource block.",
        "delete_because_enabled_false" => "Its lifecycle has enabled = false.",
        _ => return format!("Terraform's reason: {code}.").into(),
    })
}

fn next_apply(next: NextApply) -> &'static str {
    match next {
        NextApply::Revert => "The next apply undoes this.",
        NextApply::Recreate => "The next apply creates it again.",
        NextApply::Replace => "The next apply replaces it.",
        NextApply::Keep => "The next apply leaves it as it is.",
    }
}

/// One sentence on what to do; `None` for bookkeeping, and where the notes say it.
pub fn next_step(finding: &Finding) -> Option<&'static str> {
    let deleted = finding.drift == Some(Drift::Deleted);
    Some(match finding.kind {
        Kind::Replace | Kind::Destroy if finding.has_note("missing_moved") => "If this is a rename, add a moved block.",
        Kind::Replace if finding.has_note("caused_by_drift") => {
            "Do not apply yet: undo the outside change, or write it into the code."
        }
        Kind::Replace if finding.holds_data => "Do not apply yet: undo the cause, or move the data first.",
        Kind::Replace => "Check that it can be rebuilt safely before anyone applies, or undo the cause.",
        Kind::Destroy if finding.holds_data => "Back it up before anyone applies, or restore its code to keep it.",
        Kind::Destroy => "Check that nothing still uses it; to keep it, restore its code.",
        Kind::Drift if deleted && finding.holds_data => {
            "Find out who deleted it, and restore it from a backup: an apply brings no data back."
        }
        Kind::Drift if deleted => "Find out who deleted it, then apply, or remove it from the code.",
        Kind::Drift => match finding.next_apply {
            Some(NextApply::Revert) => "Write the change into the code to keep it, or apply to undo it.",
            Some(NextApply::Replace) => "Undo the change or write it into the code before anyone applies.",
            _ => "Check that the change was meant; if not, undo it by hand, since an apply will not.",
        },
        Kind::GuardRemoved => "Put the guard back, unless the resource is meant to go.",
        Kind::Unknown => "Read the plan yourself before anyone applies, and upgrade planwatch.",
        Kind::Deposed if finding.holds_data => "Copy out what the old object holds before anyone applies.",
        Kind::Deposed => "Apply to finish the replacement.",
        Kind::Check => "Run the plan yourself to read the check's message.",
        Kind::Create | Kind::Update | Kind::Audit | Kind::Forget | Kind::Import | Kind::Move => return None,
    })
}

/// `main.tf:12`.
pub fn location(finding: &Finding) -> Option<String> {
    let file = finding.file.as_ref()?;
    Some(finding.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
}

/// What changed since the run before, in one sentence; `None` when nothing is known.
pub fn cause(cause: &Cause) -> Option<String> {
    let code = match (cause.commits.as_ref().filter(|commits| commits.count > 0), cause.code_changed) {
        (Some(range), _) => Some(commits(range)),
        (None, Some(true)) => Some("the code changed".to_owned()),
        (None, Some(false)) => Some("the code did not change".to_owned()),
        (None, None) => None,
    };
    let upgrades = cause.upgrades.iter().map(|one| format!("{} went from {} to {}", one.name, one.from, one.to));
    let changes: Vec<String> = code.into_iter().chain(upgrades).collect();
    (!changes.is_empty()).then(|| format!("Since the run before, {}.", list(&changes, 5)))
}

fn commits(range: &Commits) -> String {
    let short = |id: &str| id.chars().take(7).collect::<String>();
    let by = if range.authors.is_empty() { String::new() } else { format!(" by {}", list(&range.authors, 3)) };
    let touching = match range.touching.first() {
        Some(one) => format!("the latest in this module is {} \"{}\" by {}", short(&one.id), one.subject, one.author),
        None => "none in this module".to_owned(),
    };
    let commits = count(range.count as usize, "commit");
    format!("{commits}{by} came in ({}..{}; {touching})", short(&range.from), short(&range.to))
}

fn sentences(parts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    parts.into_iter().flatten().reduce(|text, next| text + " " + &next)
}
