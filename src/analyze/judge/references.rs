//! Follows a reference through module inputs, outputs and data sources to the changing blocks that it reads.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::analyze::path;
use crate::analyze::read::{Argument, Configuration};

/// Real chains of inputs and outputs are far shorter.
const MAX_HOPS: usize = 200;

/// What the plan does to the instances of one block.
#[derive(Default)]
pub struct Fate<'a> {
    pub is_keyed: bool,
    pub has_destroy: bool,
    pub changed_attributes: HashSet<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub block: &'a str,
    pub fate: &'a Fate<'a>,
    pub key: Option<&'a str>,
    pub attribute: Option<&'a str>,
    /// Each instance reads the one with its own key.
    pub is_paired: bool,
}

pub struct Resolver<'a> {
    configuration: &'a Configuration,
    fates: &'a HashMap<String, Fate<'a>>,
    known: HashMap<*const Argument, Rc<[Target<'a>]>>,
}

impl<'a> Resolver<'a> {
    pub fn new(configuration: &'a Configuration, fates: &'a HashMap<String, Fate<'a>>) -> Self {
        Self { configuration, fates, known: HashMap::default() }
    }

    pub fn argument(&mut self, block: &str, argument: &'a Argument) -> Rc<[Target<'a>]> {
        if let Some(known) = self.known.get(&std::ptr::from_ref(argument)) {
            return known.clone();
        }
        let by_key = |one: &str| matches!(one, "count.index" | "each.key") || path::is_within(one, "each.value");
        let is_paired = argument.references.iter().any(|one| by_key(one));
        let targets = argument.references.iter().flat_map(|reference| self.reference(block, reference));
        let targets: Rc<[_]> = targets.map(|target| Target { is_paired, ..target }).collect();
        self.known.insert(argument, targets.clone());
        targets
    }

    pub fn reference(&self, block: &str, reference: &'a str) -> Vec<Target<'a>> {
        let mut targets = Vec::new();
        let mut pending = vec![(module_of(block).to_owned(), reference)];
        let mut followed = HashSet::default();
        let mut is_opaque = false;
        while let Some((module, reference)) = pending.pop().filter(|_| followed.len() < MAX_HOPS) {
            let mut names = path::steps(reference).map(|(step, _)| step).filter(|step| !path::is_index(step));
            let (node, path, scope) = match [(); 3].map(|()| names.next()) {
                [Some("var"), Some(name), _] => (format!("{module}var.{name}"), "", parent_of(&module).to_owned()),
                [Some("module"), Some(call), Some(output)] => {
                    (format!("{module}module.{call}.output.{output}"), "", format!("{module}module.{call}."))
                }
                [Some("data"), Some(kind), Some(name)] => (format!("{module}data.{kind}.{name}"), "", module),
                [Some("each"), Some("value"), _] if module == module_of(block) => {
                    (block.to_owned(), "for_each", module)
                }
                [Some("local" | "module"), ..] => {
                    is_opaque = true;
                    continue;
                }
                [Some(kind), Some(name), attribute] => {
                    let key = path::steps(reference).nth(2).map(|(step, _)| step).filter(|step| path::is_index(step));
                    targets.extend(self.target(&format!("{module}{kind}.{name}"), key, attribute));
                    continue;
                }
                _ => continue,
            };
            let arguments = self.configuration.arguments(&node).iter().filter(|one| one.path.starts_with(path));
            if followed.insert(node) {
                pending.extend(arguments.flat_map(|one| &one.references).map(|next| (scope.clone(), &**next)));
            }
        }
        // The plan does not list locals, but the state records what the block depends on through them.
        if let Some(dependencies) = self.configuration.dependencies.get(block).filter(|_| is_opaque) {
            targets.extend(dependencies.iter().filter_map(|dependency| self.target(dependency, None, None)));
        }
        targets
    }

    fn target(&self, block: &str, key: Option<&'a str>, attribute: Option<&'a str>) -> Option<Target<'a>> {
        let (block, fate) = self.fates.get_key_value(block)?;
        Some(Target { block, fate, key, attribute, is_paired: false })
    }
}

/// The module of a block, with its final dot.
pub fn module_of(block: &str) -> &str {
    path::module_ends(block).last().and_then(|end| block.get(..=end)).unwrap_or_default()
}

fn parent_of(module: &str) -> &str {
    let inner = path::module_ends(module).take_while(|end| end + 1 < module.len());
    inner.last().and_then(|end| module.get(..=end)).unwrap_or_default()
}
