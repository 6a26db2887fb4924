//! The entries of `resource_changes`, `resource_drift`, `prior_state` and `checks`.

use std::borrow::Cow;
use std::rc::Rc;

use super::change::{Action, Change};
use super::{ResourceType, Result, Summary};
use crate::analyze::PlanError;
use crate::analyze::json::{Json, Reader};
use crate::analyze::values::{Differences, Side, Sides};
use crate::domain::finding::{Finding, Kind, Note, Severity};

/// An object that the refresh found changed or gone.
pub struct Drifted {
    pub address: String,
    pub resource_type: Rc<ResourceType>,
    pub deleted: bool,
    /// `None` when the entry holds no values to compare.
    pub differences: Option<Differences>,
}

/// What every kind of entry says about its object.
pub(super) struct Entry<'a> {
    pub address: Cow<'a, str>,
    pub resource_type: Rc<ResourceType>,
    pub previous_address: Option<Cow<'a, str>>,
    pub deposed: Option<Cow<'a, str>>,
    is_managed: bool,
}

impl Summary<'_> {
    fn entry<'j>(&mut self, entry: Json<'j>, section: &'static str) -> Result<Entry<'j>> {
        let text = |key| entry.get(key).as_str().filter(|text| !text.is_empty());
        let resource_type = self.resource_type(&text("type").ok_or(PlanError::Shape(section))?);
        let address = text("address").or_else(|| spell_address(entry)).ok_or(PlanError::Shape(section))?;
        Ok(Entry {
            previous_address: text("previous_address").filter(|previous| *previous != address),
            address,
            resource_type,
            deposed: text("deposed").or_else(|| text("deposed_key")),
            is_managed: !matches!(text("mode").as_deref(), Some("data" | "ephemeral")),
        })
    }

    pub(super) fn resource_change(&mut self, json: Json) -> Result {
        let entry = self.entry(json, "resource_changes")?;
        let change = json.get("change");
        let action = Action::parse(change.get("actions")).ok_or(PlanError::Shape("resource_changes"))?;
        if !entry.is_managed && action != Action::Unknown {
            return Ok(());
        }
        let sides = Sides::of(change);
        let importing = !change.get("importing").is_null();
        self.planned_object(&entry, sides, action, importing);
        if entry.deposed.is_none() && !sides.new.is_null() {
            self.audit(&entry, sides.new);
        }
        if action != Action::Nothing || importing || entry.previous_address.is_some() {
            let lens = self.lens(&entry.resource_type);
            self.changes.push(Change::new(entry, json, action, importing, lens, &mut self.names));
        }
        Ok(())
    }

    fn audit(&mut self, entry: &Entry, after: Json) {
        let Some(lifecycle) = &self.options.lifecycle else { return };
        let values = || serde_json::from_slice(after.raw()).unwrap_or_default();
        let found = lifecycle.audit(&self.options.catalogue, &entry.address, &entry.resource_type.name, values);
        self.analysis.findings.extend(found);
    }

    pub(super) fn resource_drift(&mut self, json: Json) -> Result {
        let entry = self.entry(json, "resource_drift")?;
        let change = json.get("change");
        let action = Action::parse(change.get("actions")).ok_or(PlanError::Shape("resource_drift"))?;
        let sides = Sides::of(change);
        self.moved(&entry);
        match action {
            _ if !entry.is_managed => {}
            Action::Nothing => {}
            Action::Update | Action::Delete => {
                let deleted = action == Action::Delete;
                let lens = self.lens(&entry.resource_type);
                let comparable = !deleted && sides.old.is_object() && sides.new.is_object();
                let differences = comparable.then(|| sides.differences(lens, &mut self.names));
                self.siblings.add(Side::Stored, entry.resource_type.echoes, sides.old);
                self.objects.stored(&entry);
                let Entry { address, resource_type, .. } = entry;
                self.drifted.push(Drifted { address: address.into(), resource_type, deleted, differences });
            }
            _ => self.unknown(&entry.address, &entry.resource_type.name),
        }
        Ok(())
    }

    pub(super) fn state_module(&mut self, reader: &mut Reader) -> Result {
        reader.object("prior_state", |reader, key| match key {
            "resources" => reader.array("prior_state", |reader| self.state_resource(reader.value()?)),
            "child_modules" => reader.array("prior_state", |reader| self.state_module(reader)),
            _ => reader.skip(),
        })
    }

    fn state_resource(&mut self, json: Json) -> Result {
        let entry = self.entry(json, "prior_state")?;
        if entry.is_managed {
            self.refreshed_object(&entry, json.get("values"));
            self.configuration.add_dependencies(&entry.address, json.get("depends_on"), &mut self.names);
        }
        Ok(())
    }

    /// A check's message holds values, so only its address is kept.
    pub(super) fn check(&mut self, check: Json) {
        let fails = |one: &Json| matches!(&*one.get("status").scalar(), "fail" | "error");
        let mut failing: Vec<_> = check.get("instances").children().filter(fails).collect();
        if failing.is_empty() && fails(&check) {
            failing.push(check);
        }
        let subject = check.get("address");
        let subject_type = subject.get("type").as_str().unwrap_or_else(|| subject.get("kind").scalar());
        self.analysis.findings.extend(failing.into_iter().map(|one| {
            Finding::new(Kind::Check, Severity::Low, one.at("address.to_display").scalar(), &*subject_type)
        }));
    }

    /// An `action` block runs a provider's operation, whose effect the plan does not describe.
    pub(super) fn invocation(&mut self, action: Json) {
        self.unknown(&action.get("address").as_str().unwrap_or("action".into()), &action.get("type").scalar());
    }

    fn unknown(&mut self, address: &str, resource_type: &str) {
        let mut finding = Finding::new(Kind::Unknown, Severity::High, address, resource_type);
        finding.notes.push(unknown_action());
        self.analysis.findings.push(finding);
    }
}

pub fn unknown_action() -> Note {
    Note::new("unknown_action", "planwatch cannot tell what this action does. Read it in the plan before applying.")
}

/// Terraform 0.15.4 to 1.0.0 gave drift entries no address.
fn spell_address(entry: Json) -> Option<Cow<str>> {
    let module = entry.get("module_address").as_str().map(|module| format!("{module}.")).unwrap_or_default();
    let index = entry.get("index");
    let key = if index.is_null() { String::new() } else { format!("[{}]", String::from_utf8_lossy(index.raw())) };
    Some(format!("{module}{}.{}{key}", entry.get("type").as_str()?, entry.get("name").as_str()?).into())
}
