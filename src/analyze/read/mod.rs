//! Reads a plan once, in any key order, and keeps of each entry only paths, flags and hashes.

mod change;
mod configuration;
mod entries;
mod objects;

use std::io::Read;
use std::rc::Rc;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use foldhash::HashMap;

use super::catalogue::{Echo, Facts, HoldsData};
use super::json::Reader;
use super::values::{Lens, Names, Siblings};
use super::{Options, PlanError};
use crate::domain::analysis::Analysis;
pub use change::{Action, Attributes, Change};
pub use configuration::{Argument, Configuration};
pub use entries::{Drifted, unknown_action};
pub use objects::{Objects, Watched};

type Result<T = ()> = std::result::Result<T, PlanError>;

pub struct ResourceType {
    pub name: Arc<str>,
    pub facts: &'static Facts,
    pub holds_data: HoldsData,
    /// The parents' attributes that show resources of this type.
    echoes: &'static [(&'static str, &'static Echo)],
}

/// A whole plan, reduced.
pub struct Summary<'a> {
    pub options: &'a Options,
    /// What a single entry settles, with nothing to join.
    pub analysis: Analysis,
    pub incomplete: bool,
    pub changes: Vec<Change>,
    pub drifted: Vec<Drifted>,
    pub objects: Objects,
    pub siblings: Siblings<'a>,
    pub configuration: Configuration,
    types: HashMap<Arc<str>, Rc<ResourceType>>,
    names: Names,
}

/// What the top-level keys say about the kind of document.
#[derive(Default)]
struct Signs {
    format: bool,
    plan: bool,
    state: bool,
}

pub fn read<'a>(source: impl Read, options: &'a Options) -> Result<Summary<'a>> {
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut reader = Reader::new(&mut text);
    find_start(&mut reader, options.skip_preamble)?;
    let mut summary = Summary::new(options);
    let mut signs = Signs::default();
    reader.object("top level", |reader, key| summary.section(reader, key, &mut signs))?;
    if !(signs.format && signs.plan) {
        return Err(if signs.state { PlanError::State } else { PlanError::NotAPlan });
    }
    if options.skip_preamble {
        reader.drain()?;
    } else if reader.peek()?.is_some() {
        return Err(PlanError::Trailing(reader.offset()));
    }
    summary.analysis.inventory.types.extend(summary.types.keys().map(|name| name.to_string()));
    Ok(summary)
}

impl<'a> Summary<'a> {
    fn new(options: &'a Options) -> Self {
        Self {
            options,
            analysis: Analysis::default(),
            incomplete: false,
            changes: Vec::new(),
            drifted: Vec::new(),
            objects: Objects::default(),
            siblings: Siblings::new(options.tracking.as_ref()),
            configuration: Configuration::default(),
            types: HashMap::default(),
            names: Names::default(),
        }
    }

    fn section(&mut self, reader: &mut Reader, key: &str, signs: &mut Signs) -> Result {
        signs.plan |= matches!(key, "planned_values" | "resource_changes" | "resource_drift");
        signs.state |= matches!(key, "values" | "lineage");
        match key {
            "format_version" => {
                check_format(&reader.value()?.scalar())?;
                signs.format = true;
            }
            "terraform_version" => {
                let version = reader.value()?.scalar();
                let is_plain = version.chars().all(|c| c.is_ascii_alphanumeric() || ".+-".contains(c));
                self.analysis.engine_version = (is_plain && (1..64).contains(&version.len())).then(|| version.into());
            }
            "timestamp" => self.analysis.planned_at = reader.value()?.scalar().parse().ok(),
            "errored" => self.analysis.errored |= flag(reader, "errored")? == Some(true),
            "complete" => self.incomplete |= flag(reader, "complete")? == Some(false),
            "deferred_changes" => reader.array("deferred_changes", |reader| {
                self.incomplete = true;
                reader.skip()
            })?,
            "resource_changes" => reader.array("resource_changes", |reader| self.resource_change(reader.value()?))?,
            "resource_drift" => reader.array("resource_drift", |reader| self.resource_drift(reader.value()?))?,
            "checks" => reader.array("checks", |reader| reader.value().map(|check| self.check(check)))?,
            "action_invocations" => {
                reader.array("action_invocations", |reader| reader.value().map(|action| self.invocation(action)))?;
            }
            "prior_state" => reader.only("prior_state", "values", |reader| {
                reader.only("prior_state", "root_module", |reader| self.state_module(reader))
            })?,
            "configuration" => {
                reader.only("configuration", "root_module", |reader| self.configured_module(reader, ""))?;
            }
            "@level" => return Err(PlanError::EventLog),
            _ => reader.skip()?,
        }
        Ok(())
    }

    fn resource_type(&mut self, name: &str) -> Rc<ResourceType> {
        if let Some(known) = self.types.get(name) {
            return known.clone();
        }
        let catalogue = &self.options.catalogue;
        let new = Rc::new(ResourceType {
            name: name.into(),
            facts: catalogue.facts(name),
            holds_data: catalogue.holds_data(name),
            echoes: catalogue.echoes_of(name),
        });
        self.types.insert(new.name.clone(), new.clone());
        new
    }

    fn lens(&self, resource_type: &ResourceType) -> Lens<'a> {
        Lens::new(resource_type.facts, self.options.copy_of.as_ref())
    }
}

fn find_start(reader: &mut Reader, skip_preamble: bool) -> Result {
    match reader.peek()? {
        None => Err(PlanError::Empty),
        // A hook may print JSON of its own, so a brace is not enough.
        Some(_) if skip_preamble => reader.seek(br#"{"format_version""#)?.then_some(()).ok_or(PlanError::NotJson),
        Some(b'{') => Ok(()),
        Some(b'"' | b'\'') => Err(PlanError::Quoted),
        Some(_) => Err(PlanError::NotJson),
    }
}

fn check_format(version: &str) -> Result {
    match version.split('.').next().and_then(|major| major.parse().ok()) {
        Some(0 | 1) => Ok(()),
        Some(major) => Err(PlanError::NewerFormat(major)),
        None => Err(PlanError::Shape("format_version")),
    }
}

fn flag(reader: &mut Reader, name: &'static str) -> Result<Option<bool>> {
    serde_json::from_slice(reader.value()?.raw()).map_err(|_| PlanError::Shape(name))
}
