//! What each block of the configuration sets, and what it refers to.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Result, Summary};
use crate::analyze::json::{Json, Reader};
use crate::analyze::path;
use crate::analyze::values::{Lens, Names};

#[derive(Default)]
pub struct Configuration {
    /// By address without keys. A module's input is `module.m.var.name`, and its output `module.m.output.name`.
    arguments: HashMap<Box<str>, Box<[Argument]>>,
    /// Everything that a block depends on, however indirectly, as the state records it.
    pub dependencies: HashMap<Box<str>, Box<[Arc<str>]>>,
}

pub struct Argument {
    /// Names without indexes; empty for an input or an output.
    pub path: Arc<str>,
    /// Relative to the module that holds the expression.
    pub references: Box<[Arc<str>]>,
    /// The hash of a constant. Constants are kept only when a value is watched, or for a type that an autoscaler resizes.
    pub constant: Option<u64>,
}

impl Configuration {
    pub fn arguments(&self, block: &str) -> &[Argument] {
        self.arguments.get(block).map_or(&[], |arguments| arguments)
    }

    /// The arguments of `block` that set some or all of the value at a finding's `path`.
    pub fn setting(&self, block: &str, path: &str) -> impl Iterator<Item = &Argument> {
        let path = path::without_indexes(path);
        self.arguments(block)
            .iter()
            .filter(move |one| path::is_within(&path, &one.path) || path::is_within(&one.path, &path))
    }

    pub(super) fn add_dependencies(&mut self, address: &str, blocks: Json, names: &mut Names) {
        if blocks.index(0).exists() {
            let listed = || blocks.children().map(|block| names.share(&block.scalar())).collect();
            self.dependencies.entry(path::without_indexes(address).into()).or_insert_with(listed);
        }
    }
}

impl Summary<'_> {
    /// `prefix` is the module's address and a dot, or empty for the root.
    pub(super) fn configured_module(&mut self, reader: &mut Reader, prefix: &str) -> Result {
        const NAME: &str = "configuration";
        reader.object(NAME, |reader, key| match key {
            "resources" => reader.array(NAME, |reader| reader.value().map(|block| self.resource_block(block, prefix))),
            "outputs" if !prefix.is_empty() => reader.object(NAME, |reader, name| {
                reader.value().map(|output| self.link(format!("{prefix}output.{name}"), output.get("expression")))
            }),
            "module_calls" => reader.object(NAME, |reader, name| {
                let prefix = format!("{prefix}module.{name}.");
                reader.object(NAME, |reader, key| match key {
                    "module" => self.configured_module(reader, &prefix),
                    "expressions" => reader.object(NAME, |reader, name| {
                        reader.value().map(|input| self.link(format!("{prefix}var.{name}"), input))
                    }),
                    _ => reader.skip(),
                })
            }),
            _ => reader.skip(),
        })
    }

    fn link(&mut self, address: String, expression: Json) {
        let references = references(expression, &mut self.names);
        if !references.is_empty() {
            let argument = Argument { path: self.names.share(""), references, constant: None };
            self.configuration.arguments.insert(address.into(), [argument].into());
        }
    }

    fn resource_block(&mut self, block: Json, prefix: &str) {
        let resource_type = self.resource_type(&block.get("type").scalar());
        let is_watching = self.options.tracking.as_ref().is_some_and(|tracking| !tracking.recall.watched.is_empty());
        let constants = (is_watching || !resource_type.facts.scaled.is_empty()).then(|| self.lens(&resource_type));
        let mut walk = Walk { constants, names: &mut self.names, path: String::new(), found: Vec::new() };
        walk.block(block.get("expressions"));
        walk.path.push_str("for_each");
        walk.expression(block.get("for_each_expression"));
        if !walk.found.is_empty() {
            let address = format!("{prefix}{}", block.get("address").scalar());
            self.configuration.arguments.insert(address.into(), walk.found.into());
        }
    }
}

struct Walk<'a> {
    constants: Option<Lens<'a>>,
    names: &'a mut Names,
    path: String,
    found: Vec<Argument>,
}

impl Walk<'_> {
    fn block(&mut self, block: Json) {
        let length = self.path.len();
        for field in block.children() {
            if self.constants.is_some() || !field.get("constant_value").exists() {
                path::push_key(&mut self.path, &String::from_utf8_lossy(&field.key()));
                self.expression(field);
                self.path.truncate(length);
            }
        }
    }

    fn expression(&mut self, expression: Json) {
        let constant = expression.get("constant_value");
        if expression.is_array() {
            expression.children().for_each(|block| self.block(block));
        } else if constant.exists() || expression.get("references").is_array() || expression.raw() == b"{}" {
            let constant = self.constants.filter(|_| constant.exists()).map(|lens| lens.hash(&mut self.path, constant));
            let references = references(expression, self.names);
            self.found.push(Argument { path: self.names.share(&self.path), references, constant });
        } else {
            self.block(expression);
        }
    }
}

/// Terraform follows each reference with its own beginnings, which say nothing more.
fn references(expression: Json, names: &mut Names) -> Box<[Arc<str>]> {
    let mut found: Vec<Arc<str>> = Vec::new();
    for reference in expression.get("references").children().map(Json::scalar) {
        if !found.last().is_some_and(|last| path::is_within(last, &reference)) {
            found.push(names.share(&reference));
        }
    }
    found.into()
}
