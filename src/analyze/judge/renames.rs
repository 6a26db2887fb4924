//! A destroy and a create that are one object under a new address.

use foldhash::{HashMap, HashSet};

use crate::analyze::read::{Action, Attributes, Change, Drifted};
use crate::analyze::values::{EMPTY, combine};

/// The most sets of attributes that are tried for one type, which keeps the search linear.
const MAX_SHAPES: usize = 64;

/// The creates of one type that set the same attributes, by the hash of their values.
type Shape<'a> = HashMap<u64, Vec<&'a Change>>;

/// The new address for each old one. The old object has every value that the new one sets, and neither has
/// another match.
pub fn find<'a>(changes: &'a [Change], drifted: &[Drifted]) -> HashMap<&'a str, &'a str> {
    let with = |action| changes.iter().filter(move |one| one.action == action && one.deposed.is_none());
    let recreated: HashSet<_> = drifted.iter().filter(|one| one.deleted).map(|one| &one.address).collect();
    let mut shapes: HashMap<&str, HashMap<Vec<u32>, Shape>> = HashMap::default();
    for create in with(Action::Create).filter(|one| !recreated.contains(&one.address)) {
        let of_type = shapes.entry(&create.resource_type.name).or_default();
        let names: Vec<_> = create.attributes.iter().map(|(name, _)| *name).collect();
        if of_type.len() < MAX_SHAPES || of_type.contains_key(&names) {
            let values = values_at(&create.attributes, &names);
            of_type.entry(names).or_default().entry(values).or_default().push(create);
        }
    }
    let mut sources: HashMap<&str, Option<&str>> = HashMap::default();
    for destroy in with(Action::Delete) {
        let of_type = shapes.get(&*destroy.resource_type.name).into_iter().flatten();
        let alike = of_type.filter_map(|(names, shape)| shape.get(&values_at(&destroy.attributes, names)));
        let matches: Vec<_> = alike.flat_map(|creates| creates.iter().take(2)).collect();
        let source = (matches.len() == 1).then_some(&*destroy.address);
        for create in matches {
            sources.entry(&create.address).and_modify(|taken| *taken = None).or_insert(source);
        }
    }
    sources.into_iter().filter_map(|(to, from)| Some((from?, to))).collect()
}

fn values_at(attributes: &Attributes, names: &[u32]) -> u64 {
    let value = |name| attributes.binary_search_by_key(name, |(name, _)| *name).map_or(0, |found| attributes[found].1);
    names.iter().map(value).map(u64::from).fold(EMPTY, combine)
}
