//! Enums that users, JSON and the database all spell the same way.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

#[derive(Debug, thiserror::Error)]
#[error("{given:?} is not one of: {}", .known.join(", "))]
pub struct UnknownName {
    pub given: String,
    pub known: &'static [&'static str],
}

/// The candidate that `given` is most likely a typo of.
pub fn nearest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&given, &candidate.to_lowercase()), candidate))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(likeness, _)| *likeness > 0.7)
        .map(|(_, candidate)| candidate)
}

/// In any letter case, and with `-` for `_`.
pub(crate) fn spells(text: &str, name: &str) -> bool {
    let text = text.trim();
    let plain = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    text.len() == name.len() && text.bytes().map(plain).eq(name.bytes())
}

/// Parses a name without copying it, which a listing of thousands of findings feels.
pub(crate) struct Parse<T>(pub PhantomData<T>);

impl<T: FromStr<Err = UnknownName>> serde::de::Visitor<'_> for Parse<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

/// Declares a fieldless enum, ordered as written, with snake_case names that parse in any letter case.
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident),+ $(,)? }) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize,
            schemars::JsonSchema, utoipa::ToSchema, strum::IntoStaticStr, strum::VariantNames,
        )]
        $(#[$meta])*
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($(#[$variant_meta])* $variant),+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::domain::UnknownName;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let found = Self::ALL.iter().find(|one| $crate::domain::names::spells(text, one.as_str()));
                found.copied().ok_or_else(|| $crate::domain::UnknownName {
                    given: text.to_owned(),
                    known: <Self as strum::VariantNames>::VARIANTS,
                })
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str($crate::domain::names::Parse(std::marker::PhantomData))
            }
        }
    };
}
