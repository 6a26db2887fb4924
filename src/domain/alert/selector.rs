//! Picks out workspaces and findings, for routes and ignore rules.

use std::collections::BTreeMap;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::domain::finding::{Finding, Kind};

pub type Labels = BTreeMap<String, String>;

/// Globs in which only `*` and `?` are special, since addresses are full of brackets.
#[derive(Clone, Debug, Default)]
pub struct Patterns(GlobSet);

impl Patterns {
    /// Each must match a whole name.
    pub fn whole(patterns: &[String]) -> Result<Self, globset::Error> {
        Self::build(patterns, &[""])
    }

    /// Each also matches what lies below it, as `module.db` does `module.db.aws_db_instance.main[0]`.
    pub fn nested(patterns: &[String]) -> Result<Self, globset::Error> {
        Self::build(patterns, &["", ".*", "[[]*"])
    }

    fn build(patterns: &[String], endings: &[&str]) -> Result<Self, globset::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            let mut glob = globset::escape(pattern.trim()).replace("[*]", "*").replace("[?]", "?");
            while glob.contains("**") {
                glob = glob.replace("**", "*");
            }
            for ending in endings {
                set.add(GlobBuilder::new(&format!("{glob}{ending}")).backslash_escape(false).build()?);
            }
        }
        set.build().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// No pattern at all allows everything.
    pub fn allow(&self, text: &str) -> bool {
        self.is_empty() || self.0.is_match(text)
    }
}

/// Every part that is given must match; within a part, any one value.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub workspaces: Patterns,
    pub labels: BTreeMap<String, Patterns>,
    pub kinds: Vec<Kind>,
    pub types: Patterns,
    pub addresses: Patterns,
}

impl Selector {
    pub fn takes_workspace(&self, name: &str, labels: &Labels) -> bool {
        self.workspaces.allow(name)
            && self.labels.iter().all(|(key, values)| labels.get(key).is_some_and(|value| values.allow(value)))
    }

    pub fn takes_finding(&self, finding: &Finding) -> bool {
        (self.kinds.is_empty() || self.kinds.contains(&finding.kind))
            && self.types.allow(&finding.resource_type)
            && self.addresses.allow(&finding.address)
    }

    pub fn takes_every_workspace(&self) -> bool {
        self.workspaces.is_empty() && self.labels.is_empty()
    }

    pub fn takes_every_finding(&self) -> bool {
        self.kinds.is_empty() && self.types.is_empty() && self.addresses.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_are_text_and_a_pattern_covers_what_lies_below_it() {
        for (pattern, text, expected) in [
            ("aws_instance.web[0]", "aws_instance.web[0]", true),
            ("aws_instance.web[0]", "aws_instance.web0", false),
            ("aws_instance.web[*]", "aws_instance.web[12]", true),
            ("aws_instance.web", "aws_instance.web[\"a/b\"]", true),
            ("aws_instance.web", "aws_instance.website", false),
            ("module.db", "module.db.aws_db_instance.main", true),
            ("*.main", "module.db.aws_db_instance.main", true),
            ("a[\"{x},\\\\\"]", "a[\"{x},\\\\\"]", true),
            ("tags", "tags.Owner", true),
            ("tags", "tags_all", false),
            ("tags**", "tags_all", true),
        ] {
            assert_eq!(Patterns::nested(&[pattern.to_owned()]).unwrap().allow(text), expected, "{pattern} {text}");
        }
        assert!(!Patterns::whole(&["prod".to_owned()]).unwrap().allow("prod.eu"));
    }
}
