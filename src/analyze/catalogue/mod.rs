//! What we know about each resource type. The data files' format is in `docs/catalogue.md`.

mod facts;
mod guess;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashMap;

pub use facts::{Echo, Facts, Size, Switch, covers};

const FILES: [&str; 5] = [
    include_str!("data/aws.txt"),
    include_str!("data/azurerm.txt"),
    include_str!("data/google.txt"),
    include_str!("data/kubernetes.txt"),
    include_str!("data/other.txt"),
];

/// The name of the entry that holds for every type, and after a provider's prefix, for all of that provider's.
const ANY: &str = "*";

/// The lines about one type. They are parsed on first use, since a plan has few of the types.
#[derive(Default)]
struct Entry {
    lines: Vec<&'static str>,
    facts: OnceLock<Facts>,
}

static ENTRIES: LazyLock<HashMap<&str, Entry>> = LazyLock::new(|| {
    let mut entries: HashMap<&str, Entry> = HashMap::default();
    let lines = FILES.iter().flat_map(|file| file.lines()).filter(|line| !line.starts_with('#'));
    for (types, facts) in lines.filter_map(|line| line.split_once(' ')) {
        types.split(',').for_each(|name| entries.entry(name).or_default().lines.push(facts));
    }
    entries
});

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
        let own = || ENTRIES.get_key_value(resource_type);
        let (name, entry) = own().or_else(|| general_entries(resource_type).next()).expect("there is a `*` entry");
        entry.facts.get_or_init(|| {
            let general = general_entries(name).filter(|(other, _)| *other != name).map(|(_, entry)| entry);
            Facts::parse(std::iter::once(entry).chain(general).flat_map(|entry| entry.lines.iter().copied()))
        })
    }

    /// Every echo in which `resource_type` is the sibling, with the parent's type.
    pub fn echoes_of(&self, resource_type: &str) -> &'static [(&'static str, &'static Echo)] {
        static BY_SIBLING: LazyLock<HashMap<&str, Vec<(&str, &Echo)>>> = LazyLock::new(|| {
            let mut by_sibling: HashMap<_, Vec<_>> = HashMap::default();
            let parents = ENTRIES.iter().filter(|(_, entry)| entry.lines.iter().any(|line| line.starts_with("echo=")));
            for (parent, _) in parents {
                for echo in &Catalogue::default().facts(parent).echoes {
                    by_sibling.entry(echo.sibling).or_default().push((*parent, echo));
                }
            }
            by_sibling
        });
        BY_SIBLING.get(resource_type).map_or(&[], Vec::as_slice)
    }

    /// Each entry's name with only the facts written for it.
    pub fn entries() -> impl Iterator<Item = (&'static str, Facts)> {
        ENTRIES.iter().map(|(name, entry)| (*name, Facts::parse(entry.lines.iter().copied())))
    }
}

fn general_entries(resource_type: &str) -> impl Iterator<Item = (&'static &'static str, &'static Entry)> {
    let provider = resource_type.split('_').next().unwrap_or_default();
    [ENTRIES.get_key_value(format!("{provider}_{ANY}").as_str()), ENTRIES.get_key_value(ANY)].into_iter().flatten()
}
