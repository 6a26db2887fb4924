//! Finds the paths at which two states of an object differ.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashSet;

use super::fingerprint::{Excuse, Lens, Print};
use super::{Names, echo};
use crate::analyze::json::Json;
use crate::analyze::path;

pub struct Difference {
    pub path: Arc<str>,
    pub old: Print,
    /// `None` when it is known only after the apply.
    pub new: Option<Print>,
    pub excuse: Option<Excuse>,
    /// Access rules, encryption or protection differ somewhere below `path`.
    pub protective_below: bool,
}

/// In order of path.
#[derive(Default)]
pub struct Differences(Box<[Difference]>);

impl Differences {
    fn new(mut list: Vec<Difference>) -> Self {
        list.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        list.dedup_by(|a, b| a.path == b.path);
        Self(list.into())
    }

    pub fn retain(&mut self, keep: impl FnMut(&Difference) -> bool) {
        self.0 = std::mem::take(&mut self.0).into_iter().filter(keep).collect();
    }

    pub fn excuse_unknown(&mut self, excuse: Excuse) {
        self.0.iter_mut().filter(|one| one.new.is_none()).for_each(|one| one.excuse = Some(excuse));
    }

    pub fn get(&self, path: &str) -> Option<&Difference> {
        self.binary_search_by(|one| (*one.path).cmp(path)).ok().map(|found| &self[found])
    }

    /// Those at, above or below `path`.
    pub fn overlapping(&self, path: &str) -> impl Iterator<Item = &Difference> {
        path::steps(path).filter_map(|(_, end)| self.get(&path[..end])).chain(self.below(path))
    }

    pub fn below(&self, path: &str) -> impl Iterator<Item = &Difference> {
        let later = self[self.partition_point(|one| *one.path <= *path)..].iter();
        later.take_while(move |one| one.path.starts_with(path)).filter(move |one| path::is_within(&one.path, path))
    }
}

impl std::ops::Deref for Differences {
    type Target = [Difference];

    fn deref(&self) -> &[Difference] {
        &self.0
    }
}

/// One place in a change: its two values, and what Terraform says about them.
#[derive(Clone, Copy, Default)]
pub struct Sides<'a> {
    pub old: Json<'a>,
    pub new: Json<'a>,
    unknown: Json<'a>,
    sensitive: [Json<'a>; 2],
}

impl<'a> Sides<'a> {
    pub fn of(change: Json<'a>) -> Self {
        Self {
            old: change.get("before"),
            new: change.get("after"),
            unknown: change.get("after_unknown"),
            sensitive: [change.get("before_sensitive"), change.get("after_sensitive")],
        }
    }

    /// An object of which nothing is planned.
    pub fn present(values: Json<'a>) -> Self {
        Self { old: values, ..Self::default() }
    }

    /// A mark on a value holds for everything in it.
    fn step(self, step: impl Fn(Json<'a>) -> Json<'a>) -> Self {
        let mark = |mark: Json<'a>| if mark.is_true() { mark } else { step(mark) };
        Self {
            old: step(self.old),
            new: step(self.new),
            unknown: mark(self.unknown),
            sensitive: self.sensitive.map(mark),
        }
    }

    /// The place at a catalogue path.
    pub fn at(self, path: &str) -> Self {
        path.split('.').fold(self, |sides, name| sides.step(|value| value.at(name)))
    }

    /// The place at a finding's path.
    pub fn follow(self, path: &str) -> Self {
        path::steps(path).fold(self, |sides, (step, _)| {
            let Some(index) = step.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
                return sides.step(|value| value.get(step));
            };
            match serde_json::from_str::<String>(index) {
                Ok(key) => sides.step(|value| value.get(&key)),
                Err(_) => sides.step(|value| value.index(index.parse().unwrap_or(usize::MAX))),
            }
        })
    }

    pub fn is_unknown(self) -> bool {
        self.unknown.has_true()
    }

    pub fn is_unchanged(self) -> bool {
        self.old.raw() == self.new.raw() && !self.is_unknown()
    }

    /// The planned attributes that are wholly known.
    pub fn known_fields(self) -> impl Iterator<Item = Json<'a>> {
        self.new.children().filter(move |field| {
            !field.is_container() || !self.unknown.get(&String::from_utf8_lossy(&field.key())).has_true()
        })
    }

    fn is_sensitive(self) -> bool {
        self.sensitive.iter().any(|mark| mark.is_true())
    }

    /// The keys and places of an object's fields that differ.
    fn changed_fields(self) -> Vec<(Cow<'a, [u8]>, Self)> {
        let (mut old, mut new) = (self.old.children().peekable(), self.new.children().peekable());
        let mut changed: Vec<_> = self.unknown.children().filter(|mark| mark.has_true()).collect();
        // Terraform sorts keys, so most fields pair off here. The rest are paired by look-up, in whatever order.
        while let (Some(&a), Some(&b)) = (old.peek(), new.peek()) {
            let order = a.key().cmp(&b.key());
            let differs = order.is_ne() || a.raw() != b.raw();
            changed.extend(old.next_if(|_| order.is_le()).filter(|_| differs));
            changed.extend(new.next_if(|_| order.is_ge()).filter(|_| differs));
        }
        let mut keys: Vec<_> = changed.into_iter().chain(old).chain(new).map(Json::key).collect();
        keys.sort_unstable();
        keys.dedup();
        let trees = [self.old, self.new, self.unknown, self.sensitive[0], self.sensitive[1]];
        let [old, new, unknown, a, b] = trees.map(|tree| tree.pick(&keys));
        let place = |i: usize| {
            let sensitive = if self.is_sensitive() { self.sensitive } else { [a[i], b[i]] };
            Self { old: old[i], new: new[i], unknown: unknown[i], sensitive }
        };
        keys.into_iter()
            .enumerate()
            .map(|(i, key)| (key, place(i)))
            .filter(|(_, field)| !field.is_unchanged())
            .collect()
    }

    /// Every path at which the two states differ.
    pub fn differences(self, lens: Lens, names: &mut Names) -> Differences {
        let mut walk = Walk::new(self, lens, names);
        walk.fields(self);
        Differences::new(walk.found)
    }

    /// The two states at each of Terraform's `replace_paths`.
    pub fn forcing(self, paths: Json<'a>, lens: Lens, names: &mut Names) -> Differences {
        let mut walk = Walk::new(self, lens, names);
        for steps in paths.children() {
            walk.path.clear();
            let mut sides = self;
            for step in steps.children() {
                if !walk.path.is_empty() && (sides.is_sensitive() || walk.is_secret(step.scalar().as_bytes())) {
                    break;
                }
                if let Some(key) = step.as_str() {
                    path::push_key(&mut walk.path, &key);
                    sides = sides.step(|value| value.get(&key));
                } else if let Ok(index) = step.scalar().parse::<usize>() {
                    walk.path.push_str(&format!("[{index}]"));
                    sides = sides.step(|value| value.index(index));
                } else {
                    break;
                }
            }
            if !walk.path.is_empty() {
                walk.record(sides);
            }
        }
        Differences::new(walk.found)
    }
}

struct Walk<'a, 'b> {
    object: Sides<'a>,
    lens: Lens<'b>,
    names: &'b mut Names,
    path: String,
    found: Vec<Difference>,
    secret_keys: OnceCell<HashSet<Cow<'a, [u8]>>>,
}

impl<'a, 'b> Walk<'a, 'b> {
    fn new(object: Sides<'a>, lens: Lens<'b>, names: &'b mut Names) -> Self {
        Self { object, lens, names, path: String::new(), found: Vec::new(), secret_keys: OnceCell::new() }
    }

    fn fields(&mut self, sides: Sides<'a>) {
        let length = self.path.len();
        let changed = sides.changed_fields();
        if length > 0 && changed.iter().any(|(key, _)| self.is_secret(key)) {
            return self.record(sides);
        }
        for (key, field) in changed {
            path::push_key(&mut self.path, &String::from_utf8_lossy(&key));
            self.value(field);
            self.path.truncate(length);
        }
    }

    /// Goes into maps and single nested blocks. A longer list may be a set, whose indexes mean nothing.
    fn value(&mut self, sides: Sides<'a>) {
        let both = [sides.old, sides.new];
        let is_block = |list: &Json| list.index(0).is_object() && list.children().nth(1).is_none();
        let is_map = both.iter().all(|value| value.is_object() || value.is_null())
            && both.iter().any(|value| value.children().next().is_some());
        let has_parts = (is_map || both.iter().all(is_block)) && !sides.is_sensitive() && !sides.unknown.is_true();
        if !has_parts || self.is_rule_list(is_map) {
            return self.record(sides);
        }
        if is_map {
            return self.fields(sides);
        }
        self.path.push_str("[0]");
        self.value(sides.step(|value| value.index(0)));
    }

    /// A list of rules has one path however many it holds.
    fn is_rule_list(&self, is_map: bool) -> bool {
        echo::echoes_at(self.lens, &self.path).next().is_some() || (!is_map && self.lens.facts.is_unordered(&self.path))
    }

    fn record(&mut self, sides: Sides) {
        let (lens, path) = (self.lens, &mut self.path);
        let old = lens.print(self.object.old, path, sides.old);
        let new = (!sides.is_unknown()).then(|| lens.print(self.object.new, path, sides.new));
        let excuse = match &new {
            Some(_) if sides.is_unchanged() => Some(Excuse::Unchanged),
            Some(new) if *new == old => lens.excuse(path, sides.old, sides.new).or(Some(Excuse::Order)),
            _ if echo::is_unused_port(path, self.object.old, self.object.new) => Some(Excuse::UnusedPort),
            _ => None,
        };
        let protective_below = lens.protective_differs_below(path, sides.old, sides.new);
        self.found.push(Difference { path: self.names.share(path), old, new, excuse, protective_below });
    }

    /// Providers copy a sensitive map to an attribute without the mark, as from `tags` to `tags_all`.
    fn is_secret(&self, key: &[u8]) -> bool {
        let keys = self.secret_keys.get_or_init(|| {
            let mut keys = HashSet::default();
            for (value, marks) in [self.object.old, self.object.new].into_iter().zip(self.object.sensitive) {
                add_marked_keys(value, marks, &mut keys);
            }
            keys
        });
        keys.contains(key)
    }
}

fn add_marked_keys<'a>(value: Json<'a>, marks: Json<'a>, keys: &mut HashSet<Cow<'a, [u8]>>) {
    if marks.is_true() {
        for child in value.children() {
            keys.extend(value.is_object().then(|| child.key()));
            add_marked_keys(child, marks, keys);
        }
    } else if value.is_array() {
        value.children().zip(marks.children()).for_each(|(value, marks)| add_marked_keys(value, marks, keys));
    } else if marks.has_true() {
        let mut marked: Vec<_> = marks.children().filter(|mark| mark.has_true()).map(Json::key).collect();
        marked.sort_unstable();
        for (value, marks) in value.pick(&marked).into_iter().zip(marks.pick(&marked)) {
            add_marked_keys(value, marks, keys);
        }
    }
}
