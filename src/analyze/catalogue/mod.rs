//! What we know about each resource type. The data files' format is in `docs/catalogue.md`.

mod facts;
mod guess;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashMap;

pub use facts::{Echo, Facts, Size, Switch, covers};

/// Each file by the provider whose types it holds. The last has all the others.
static FILES: [(&str, LazyLock<Index>); 5] = [
    ("aws", LazyLock::new(|| Index::of(include_str!("data/aws.txt")))),
    ("azurerm", LazyLock::new(|| Index::of(include_str!("data/azurerm.txt")))),
    ("google", LazyLock::new(|| Index::of(include_str!("data/google.txt")))),
    ("kubernetes", LazyLock::new(|| Index::of(include_str!("data/kubernetes.txt")))),
    ("", LazyLock::new(|| Index::of(include_str!("data/other.txt")))),
];

/// The name of the entry that holds for every type, and after a provider's prefix, for all of that provider's.
const ANY: &str = "*";

/// One file's lines, found but not parsed: a plan has few of the types, and start-up counts on a small one.
struct Index {
    entries: HashMap<&'static str, Entry>,
    /// The parents that echo each sibling type.
    parents: HashMap<&'static str, Parents>,
}

#[derive(Default)]
struct Entry {
    lines: Vec<&'static str>,
    facts: OnceLock<Box<Facts>>,
}

#[derive(Default)]
struct Parents {
    types: BTreeSet<&'static str>,
    echoes: OnceLock<Vec<(&'static str, &'static Echo)>>,
}

impl Index {
    fn of(file: &'static str) -> Self {
        let mut index = Self { entries: HashMap::default(), parents: HashMap::default() };
        for (types, facts) in file.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
        {
            types.split(',').for_each(|name| index.entries.entry(name).or_default().lines.push(facts));
            if facts.starts_with("echo=") {
                for sibling in facts.split(' ').filter_map(|word| word.strip_prefix("of=")) {
                    index.parents.entry(sibling).or_default().types.extend(types.split(','));
                }
            }
        }
        index
    }

    fn holding(resource_type: &str) -> &'static Self {
        let [.., (_, others)] = &FILES;
        FILES.iter().find(|(name, _)| *name == provider(resource_type)).map_or(others, |(_, index)| index)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    overrides: Arc<BTreeMap<String, bool>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldsData {
    No,
    Yes,
    /// The catalogue lacks the type, and this word in its name suggests that it does.
    Guessed(&'static str),
}

impl HoldsData {
    pub fn is_yes(self) -> bool {
        self != Self::No
    }
}

impl Catalogue {
    /// The user's word on whether a type holds data, which beats ours.
    pub fn with_overrides(holds_data: impl IntoIterator<Item = (String, bool)>) -> Self {
        let by_type = holds_data.into_iter().map(|(name, holds)| (name.trim().to_ascii_lowercase(), holds));
        Self { overrides: Arc::new(by_type.collect()) }
    }

    pub fn holds_data(&self, resource_type: &str) -> HoldsData {
        match self.overrides.get(resource_type).copied().or(self.facts(resource_type).holds_data) {
            Some(true) => HoldsData::Yes,
            Some(false) => HoldsData::No,
            None => guess::data_word(resource_type).map_or(HoldsData::No, HoldsData::Guessed),
        }
    }

    /// A type's own facts, then its provider's, then everyone's. An object may lack an attribute that they name.
    pub fn facts(&self, resource_type: &str) -> &'static Facts {
        let (name, entry) =
            find(resource_type).or_else(|| general_entries(resource_type).next()).expect("there is a `*` entry");
        entry.facts.get_or_init(|| {
            let general = general_entries(name).filter(|(other, _)| *other != name).map(|(_, entry)| entry);
            Box::new(Facts::parse(std::iter::once(entry).chain(general).flat_map(|entry| entry.lines.iter().copied())))
        })
    }

    /// Every echo in which `resource_type` is the sibling, with the parent's type.
    pub fn echoes_of(&self, resource_type: &str) -> &'static [(&'static str, &'static Echo)] {
        let Some(parents) = Index::holding(resource_type).parents.get(resource_type) else { return &[] };
        parents.echoes.get_or_init(|| {
            let all =
                parents.types.iter().flat_map(|parent| self.facts(parent).echoes.iter().map(|echo| (*parent, echo)));
            all.filter(|(_, echo)| echo.sibling == resource_type).collect()
        })
    }

    /// Each entry's name with only the facts written for it.
    pub fn entries() -> impl Iterator<Item = (&'static str, Facts)> {
        FILES
            .iter()
            .flat_map(|(_, index)| &index.entries)
            .map(|(name, entry)| (*name, Facts::parse(entry.lines.iter().copied())))
    }
}

fn provider(resource_type: &str) -> &str {
    resource_type.split('_').next().unwrap_or_default()
}

fn find(name: &str) -> Option<(&'static &'static str, &'static Entry)> {
    Index::holding(name).entries.get_key_value(name)
}

fn general_entries(resource_type: &str) -> impl Iterator<Item = (&'static &'static str, &'static Entry)> {
    [find(&format!("{}_{ANY}", provider(resource_type))), find(ANY)].into_iter().flatten()
}
