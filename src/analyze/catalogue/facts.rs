//! The facts about one type. A path here is attribute names joined by dots, without list indexes.

use crate::analyze::path::{is_index, steps};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    pub holds_data: Option<bool>,
    /// Two objects cannot exist at once when they agree on every path of one group and its first is set.
    pub unique: Vec<Vec<&'static str>>,
    /// Addresses and hostnames that others depend on, and that a new object gets anew.
    pub identity: Vec<&'static str>,
    pub size: Option<Size>,
    /// Deletion protection is on when one of these is.
    pub protection: Vec<Switch>,
    /// When one of these is on, a destroy takes no snapshot, or empties the object first.
    pub no_snapshot: Vec<Switch>,
    pub access: Vec<&'static str>,
    pub encryption: Vec<&'static str>,
    /// Attributes that move by themselves.
    pub moving: Vec<&'static str>,
    /// Top-level arguments that are an autoscaler's, unless the code sets them.
    pub scaled: Vec<&'static str>,
    /// Lists whose order means nothing.
    pub unordered: Vec<&'static str>,
    pub echoes: Vec<Echo>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub path: &'static str,
    unit_bytes: f64,
}

/// An attribute, and the value that turns it on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    pub path: &'static str,
    on: &'static str,
}

/// A parent's attribute that shows what resources of another type manage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Echo {
    pub attribute: &'static str,
    pub sibling: &'static str,
    /// The parent's attribute and the sibling's that are equal when the sibling belongs to it.
    pub link: (&'static str, &'static str),
    /// What the sibling must have for this attribute to show it.
    pub when: Option<Switch>,
    /// The element's field and the sibling's attribute that are equal; an empty field is the element itself.
    /// With none, and no `each`, the sibling manages the whole attribute and reports any drift in it itself.
    pub same: Vec<(&'static str, &'static str)>,
    /// Pairs like `same`, of lists or single values that the cloud merges: each value is a rule of its own.
    pub each: Vec<(&'static str, &'static str)>,
}

impl Facts {
    /// The data files are part of the program, and a test parses every line of them.
    pub(super) fn parse(lines: impl Iterator<Item = &'static str>) -> Self {
        let mut facts = Self::default();
        for word in lines.flat_map(str::split_ascii_whitespace) {
            let (key, value) = word.split_once('=').unwrap_or((word, ""));
            let list = value.split(',');
            match key {
                "data" => facts.holds_data = Some(true),
                "no-data" => facts.holds_data = Some(false),
                "unique" => facts.unique.extend(list.map(|group| group.split('+').collect())),
                "identity" => facts.identity.extend(list),
                "size" => facts.size = Some(Size::parse(value)),
                "protection" => facts.protection.extend(list.map(Switch::parse)),
                "no-snapshot" => facts.no_snapshot.extend(list.map(Switch::parse)),
                "access" => facts.access.extend(list),
                "encryption" => facts.encryption.extend(list),
                "moving" => facts.moving.extend(list),
                "scaled" => facts.scaled.extend(list),
                "unordered" => facts.unordered.extend(list),
                "echo" => facts.echoes.push(Echo { attribute: value, ..Echo::default() }),
                _ => facts.echoes.last_mut().unwrap_or_else(|| panic!("{key} is no catalogue key")).set(key, value),
            }
        }
        facts
    }

    /// Whether `path`, as a finding spells it, is in access rules, encryption or deletion protection.
    pub fn is_protective(&self, path: &str) -> bool {
        let switches = self.protection.iter().map(|switch| &switch.path);
        self.access.iter().chain(&self.encryption).chain(switches).any(|ours| covers(ours, path))
    }

    pub fn moves_by_itself(&self, path: &str) -> bool {
        self.moving.iter().any(|ours| covers(ours, path))
    }

    /// Whether `path` is itself a list whose order means nothing.
    pub fn is_unordered(&self, path: &str) -> bool {
        self.unordered.iter().any(|ours| names(ours).eq(names(path)))
    }
}

/// Whether `path` is `ancestor` or lies below it. Indexes count for nothing.
pub fn covers(ancestor: &str, path: &str) -> bool {
    let mut below = names(path);
    names(ancestor).all(|name| below.next() == Some(name))
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    steps(path).map(|(step, _)| step).filter(|step| !is_index(step))
}

impl Size {
    fn parse(text: &'static str) -> Self {
        let (path, unit) = text.split_once(':').unwrap_or((text, ""));
        Self { path, unit_bytes: unit_bytes(unit).unwrap_or_else(|| panic!("{unit} is no unit")) }
    }

    /// `value` is the attribute's text, without quotes: a number, or a quantity such as `10Gi`.
    pub fn bytes(&self, value: &str) -> Option<f64> {
        let number = value.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let unit = if number.len() == value.len() { self.unit_bytes } else { unit_bytes(&value[number.len()..])? };
        Some(number.trim().parse::<f64>().ok()? * unit).filter(|bytes| bytes.is_finite() && *bytes > 0.0)
    }
}

fn unit_bytes(unit: &str) -> Option<f64> {
    let unit = unit.trim_end_matches('B');
    let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000_f64), |prefix| (prefix, 1024.0));
    let power = ["", "K", "M", "G", "T", "P"].iter().position(|known| known.eq_ignore_ascii_case(prefix))?;
    Some(base.powi(power as i32))
}

impl Switch {
    fn parse(text: &'static str) -> Self {
        let (path, on) = text.split_once(':').unwrap_or((text, "true"));
        Self { path, on }
    }

    /// `value` is the attribute's text, without quotes: `true`, `0`, `ACTIVE`, or empty for null.
    pub fn is_on(&self, value: &str) -> bool {
        value.eq_ignore_ascii_case(self.on)
    }
}

impl Echo {
    fn set(&mut self, key: &str, value: &'static str) {
        let pair = |text: &'static str| text.split_once(':').unwrap_or((text, text));
        match key {
            "of" => self.sibling = value,
            "link" => self.link = pair(value),
            "when" => self.when = Some(Switch::parse(value)),
            "same" => self.same.extend(value.split(',').map(pair)),
            "each" => self.each.extend(value.split(',').map(pair)),
            _ => panic!("{key} is no catalogue key"),
        }
    }
}
