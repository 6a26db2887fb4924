//! What a careful reviewer would say about a replacement or a destroy.

use super::dependents::Affected;
use super::{Judge, Relations};
use crate::analyze::DEFAULT_COPY_RATE;
use crate::analyze::catalogue::HoldsData;
use crate::analyze::read::{Action, Change, Drifted, ResourceType};
use crate::analyze::values::Excuse;
use crate::domain::finding::{Note, Order};

/// The longest copy that still fits a maintenance window.
const WINDOW_MINUTES: f64 = 60.0;

impl Judge<'_> {
    /// The gravest first.
    pub(super) fn notes(&self, change: &Change, drifted: Option<&Drifted>, relations: Relations) -> Vec<Note> {
        let mut notes = Vec::new();
        notes.extend(self.blocked(change));
        notes.extend(relations.renamed_to.map(|to| missing_moved(&change.address, &to)));
        if change.resource_type.holds_data.is_yes() {
            notes.push(data_loss(change));
            notes.extend(guessed_data(&change.resource_type));
            notes.extend(no_final_snapshot(change));
        }
        if let Action::Replace(order) = change.action {
            notes.extend(self.migration(change));
            notes.extend(self.causes(change, drifted));
            match order {
                Order::DestroyFirst => notes.push(downtime(change)),
                Order::CreateFirst => {
                    notes.extend(name_collision(change));
                    notes.extend(self.inherited_create_first(change, relations.create_first_above));
                }
            }
        }
        notes.extend(identity(change).filter(|_| change.deposed.is_none()));
        notes.extend(relations.dependents);
        notes.shrink_to_fit();
        notes
    }

    fn blocked(&self, change: &Change) -> Option<Note> {
        let block = self.block(&change.address);
        let is_named = |named: &String| {
            *named == change.address || block.is_some_and(|block| *named == format!("{}:{}", block.file, block.line))
        };
        let is_guarded = block.is_some_and(|block| block.prevent_destroy == Some(true));
        if change.deposed.is_none() && (is_guarded || self.plan.options.blocked.iter().any(is_named)) {
            let text = "The destroy is blocked by prevent_destroy, which fails the whole plan, create-first or not. \
                        Nothing here can be applied until the change is undone or the guard is removed.";
            return Some(Note::new("blocked", text));
        }
        let path = change.stakes.protection?.path;
        let text = format!(
            "The destroy is blocked by deletion protection ({path}), so the apply will fail part-way. \
             If the destroy is meant, turn the protection off in an apply of its own first."
        );
        Some(Note::new("blocked", text))
    }

    fn migration(&self, change: &Change) -> Vec<Note> {
        if !change.resource_type.holds_data.is_yes() {
            return Vec::new();
        }
        let rate = self.plan.options.copy_rate.unwrap_or(DEFAULT_COPY_RATE).max(1);
        let staged = "No lifecycle flag makes this clean. Build the new one beside the old, copy the data, \
                      repoint its clients, then retire the old one.";
        let copy = change.stakes.bytes.map(|bytes| copy_time(bytes, rate));
        copy.into_iter().chain([Note::new("staged_migration", staged)]).collect()
    }

    fn causes(&self, change: &Change, drifted: Option<&Drifted>) -> impl Iterator<Item = Note> {
        let forcing = &change.differences;
        let drift = "A forcing attribute was changed outside Terraform, and that has armed the next apply. \
                     Put it back, or change the code to match.";
        let unchanged = forcing.iter().filter(|one| one.excuse == Some(Excuse::Unchanged));
        let hidden = unchanged.map(|one| &*one.path).collect::<Vec<_>>().join(", ");
        let several = "Each of the forcing attributes is enough alone. To keep the object, undo them all.";
        let innermost = forcing.iter().filter(|one| forcing.below(&one.path).next().is_none());
        [
            drifted
                .filter(|drifted| self.is_forced_by_drift(change, drifted))
                .map(|_| Note::new("caused_by_drift", drift)),
            (!hidden.is_empty()).then(|| {
                let text = format!("Terraform's text hides {hidden}, which forces the replacement without changing.");
                Note::new("hidden_attribute", text)
            }),
            (innermost.count() > 1).then(|| Note::new("several_causes", several)),
            forcing.is_empty().then(|| self.no_forcing_attribute(change)).flatten(),
        ]
        .into_iter()
        .flatten()
    }

    fn no_forcing_attribute(&self, change: &Change) -> Option<Note> {
        let triggers = self.block(&change.address).map_or(&[][..], |block| &block.replace_triggered_by);
        let (cause, remedy) = match change.reason.as_deref()? {
            "replace_because_tainted" => ("A taint".to_owned(), "If the object is sound, run terraform untaint."),
            "replace_by_request" => ("The -replace option".to_owned(), "To keep the object, plan without it."),
            "replace_by_triggers" => {
                let named = if triggers.is_empty() { String::new() } else { format!(" ({})", triggers.join(", ")) };
                (format!("A change to its replace_triggered_by{named}"), "To keep the object, undo that change.")
            }
            _ => return None,
        };
        let text = format!("{cause} caused this, so editing its attributes will not help. {remedy}");
        Some(Note::new("no_forcing_attribute", text))
    }

    fn inherited_create_first(&self, change: &Change, dependent: Option<String>) -> Option<Note> {
        let own = self.block(&change.address).and_then(|block| block.create_before_destroy);
        let from = match dependent {
            _ if own == Some(true) => return None,
            Some(dependent) => format!("{dependent}, which depends on this"),
            None if own == Some(false) => "a resource that depends on this".to_owned(),
            None => return None,
        };
        let text = format!("The create-first order spreads from {from}. Check that two of these can exist at once.");
        Some(Note::new("inherited_create_first", text))
    }
}

/// The notes on an object that was deleted outside Terraform.
pub(super) fn on_deletion(resource_type: &ResourceType, in_bulk: bool) -> Vec<Note> {
    let bulk = "Most of the state went at once: deleted or no longer visible; check credentials, account and region \
                before applying.";
    let loss = "It held data, and an apply brings back only an empty one. Restore it from a backup, then import it.";
    let notes = [
        in_bulk.then(|| Note::new("mass_deletion", bulk)),
        resource_type.holds_data.is_yes().then(|| Note::new("data_loss", loss)),
        guessed_data(resource_type),
    ];
    notes.into_iter().flatten().collect()
}

fn missing_moved(from: &str, to: &str) -> Note {
    let text = format!(
        "{to} is created with the same settings, so this looks like a rename. To keep the object, add:\n\
         moved {{\n  from = {from}\n  to   = {to}\n}}"
    );
    Note::new("missing_moved", text)
}

fn data_loss(change: &Change) -> Note {
    let text = match change.action {
        _ if change.deposed.is_some() => {
            "This old object, left by a failed replacement, may still hold the only copy of the data. \
             The next apply deletes it."
        }
        Action::Replace(_) => "Its contents do not come back: in either order, the new one starts empty.",
        _ => {
            "Its contents do not come back. To stop managing it and keep it, use a removed block with destroy = false."
        }
    };
    Note::new("data_loss", text)
}

fn guessed_data(resource_type: &ResourceType) -> Option<Note> {
    let HoldsData::Guessed(word) = resource_type.holds_data else { return None };
    let text = format!(
        "The catalogue lacks this type; the word \"{word}\" in its name suggests that it holds data. \
         If it does not, override holds_data for it."
    );
    Some(Note::new("guessed_data", text))
}

fn no_final_snapshot(change: &Change) -> Option<Note> {
    let path = change.stakes.no_snapshot?.path;
    let text = format!("Because of {path}, no snapshot or copy is left behind. Take a backup before applying.");
    Some(Note::new("no_final_snapshot", text))
}

fn copy_time(bytes: f64, rate: u32) -> Note {
    let minutes = bytes / (f64::from(rate) * 1e6) / 60.0;
    let (time, scale) = match minutes {
        ..1.5 => ("a minute".to_owned(), "a maintenance window"),
        ..=WINDOW_MINUTES => (format!("{minutes:.0} minutes"), "a maintenance window"),
        _ => (format!("{:.1} hours", minutes / 60.0), "a migration"),
    };
    let text = format!(
        "Copying it takes about {time} at {rate} MB/s, with both billed, then a write freeze; \
         index rebuilds are not counted. That is {scale}."
    );
    Note::new("copy_time", text)
}

fn downtime(change: &Change) -> Note {
    const GAP: &str = "It is gone until the new one is ready.";
    match change.stakes.kept_unique {
        Some(path) => Note::new(
            "downtime",
            format!("{GAP} create_before_destroy cannot close the gap while both have the same {path}."),
        ),
        None if change.resource_type.holds_data.is_yes() => Note::new(
            "downtime",
            "It is gone until the new one is ready. create_before_destroy can close the gap, but moves no data.",
        ),
        None => {
            Note::new("downtime", "It is gone until the new one is ready. create_before_destroy can close the gap.")
        }
    }
}

fn name_collision(change: &Change) -> Option<Note> {
    let path = change.stakes.kept_unique?;
    let text = format!(
        "The new one is created while the old one has the same {path}, so they will collide. \
         Use name_prefix or a suffix that changes with each replacement, or destroy first."
    );
    Some(Note::new("name_collision", text))
}

fn identity(change: &Change) -> Option<Note> {
    let path = change.stakes.lost_identity?;
    let fate = if change.action == Action::Delete { "is given up" } else { "can change" };
    Some(Note::new(
        "identity",
        format!("Its {path} {fate}. Repoint DNS, allow-lists and clients that hold the old one."),
    ))
}

pub(super) fn dependents(affected: &Affected) -> Option<Note> {
    let fate = |change: &Change| if change.action == Action::Update { "updated" } else { "replaced" };
    let listed: Vec<_> = affected.first.iter().map(|one| format!("{} is {}", one.address, fate(one))).collect();
    let more = if affected.has_more { ", and more" } else { "" };
    (!listed.is_empty()).then(|| Note::new("dependents", format!("Because of it, {}{more}.", listed.join(", "))))
}
