//! Words for the times that an answer cannot speak for.

use super::Clock;
use crate::domain::history::{Lapse, LapseReason};
use crate::render::words::count;

const SPELLED_OUT: usize = 5;

/// The first few as sentences, and a count of the rest.
pub fn caveats(lapses: &[Lapse], clock: Clock) -> Vec<String> {
    let mut lines: Vec<String> = lapses.iter().take(SPELLED_OUT).map(|lapse| caveat(lapse, clock)).collect();
    if let Some(rest @ [_, ..]) = lapses.get(SPELLED_OUT..) {
        let workspaces: foldhash::HashSet<_> = rest.iter().map(|lapse| &lapse.workspace).collect();
        lines.push(format!("Likewise {}; --format json lists them all.", count(workspaces.len(), "more workspace")));
    }
    if let Some(first) = lines.first_mut() {
        first.insert_str(0, "This may be incomplete: ");
    }
    lines
}

fn caveat(lapse: &Lapse, clock: Clock) -> String {
    let name = lapse.workspace.as_deref().unwrap_or_default();
    let [from, to] = [lapse.from, lapse.to].map(|time| time.map(|time| clock.time(time)));
    let state = match lapse.reason {
        LapseReason::Pruned => return format!("history before {} was pruned.", to.unwrap_or_default()),
        reason => reason,
    };
    match (from, to, lapse.times) {
        (None, None, _) => format!("{name} is unchecked: it has never been planned."),
        (Some(from), None, _) => format!("{name} has been {state} since {from}."),
        (None, Some(to), 1) => format!("{name} was unchecked until its first plan, at {to}."),
        (None, Some(to), times) => format!("{name} was unchecked {times} times, last until {to}."),
        (Some(from), Some(to), 1) => format!("{name} was {state} from {from} to {to}."),
        (Some(from), Some(to), times) => format!("{name} was {state} {times} times between {from} and {to}."),
    }
}
