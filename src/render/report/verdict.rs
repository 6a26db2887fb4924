//! The report's first line.

use crate::domain::report::{Sections, Tone};
use crate::render::words::count;

pub fn verdict(report: &Sections) -> (String, Tone) {
    let totals = &report.totals;
    if totals.workspaces == 0 && totals.open.total() == 0 {
        return ("Nothing was checked: this report covers no watched workspace.".to_owned(), Tone::Warning);
    }
    let (losses, open, unchecked) = (report.data_loss.count, totals.open.total() as usize, report.unchecked.count);
    let workspaces = count(totals.workspaces, "workspace");
    let alarms = [
        (losses, format!("{} would lose data on the next apply", count(losses, "resource"))),
        (totals.data_lost, format!("{} destroyed without an acknowledgement", count(totals.data_lost, "data store"))),
        (open, format!("{} open, {} new", count(open, "finding"), report.new.count)),
        (unchecked, format!("{unchecked} of {workspaces} not checked")),
    ];
    let asides = [
        (totals.silenced, format!("{} silenced", count(totals.silenced, "finding"))),
        (report.unapplied.count, format!("{} not applied", count(report.unapplied.count, "change"))),
    ];
    let present = |(count, text): (usize, String)| (count > 0).then_some(text);
    let mut parts: Vec<String> = alarms.into_iter().filter_map(present).collect();
    let asides: Vec<String> = asides.into_iter().filter_map(present).collect();
    let tone = match parts.is_empty() {
        true => Tone::Good,
        false if losses + totals.data_lost > 0 || totals.open.critical > 0 => Tone::Danger,
        false => Tone::Warning,
    };
    match (parts.is_empty(), asides.is_empty()) {
        (true, true) => parts.push(format!("All clean: {workspaces} checked, and nothing needs attention")),
        (true, false) => parts.push(format!("Nothing needs attention in {workspaces}")),
        (false, _) => {}
    }
    ([parts, asides].concat().join("; ") + ".", tone)
}
