//! Values that several keys share, checked as they are read so that an error carries its key.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, Visitor};

use crate::domain::schedule::Schedule;
use crate::domain::time::parse_duration;

/// Far beyond any use, and far below what would overflow a clock.
const LONGEST: Duration = Duration::from_hours(24 * 3650);

#[derive(Clone, Copy)]
pub(super) struct Length(Duration);

impl Length {
    pub fn or(length: Option<Self>, default: Duration) -> Duration {
        length.map_or(default, |length| length.0)
    }

    /// For a key where zero would mean a busy loop or a run that cannot finish.
    pub fn positive(length: Option<Self>, default: Duration, key: fmt::Arguments<'_>) -> anyhow::Result<Duration> {
        let length = Self::or(length, default);
        anyhow::ensure!(!length.is_zero(), "{key} is zero; give a length of time such as \"5m\", or remove the key");
        Ok(length)
    }
}

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Text;
        impl Visitor<'_> for Text {
            type Value = Length;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a length of time with its unit, such as \"90s\" or \"30m\"")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Length, E> {
                match parse_duration(text).map_err(E::custom)? {
                    length if length > LONGEST => Err(E::custom("that is over ten years; give a shorter time")),
                    length => Ok(Length(length)),
                }
            }
        }
        deserializer.deserialize_str(Text)
    }
}

impl JsonSchema for Length {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "examples": ["90s", "30m", "12h", "7d"] })
    }
}

#[derive(Clone, JsonSchema)]
#[schemars(with = "String", inline)]
pub(super) struct Cron(pub Schedule);

impl<'de> Deserialize<'de> for Cron {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(de::Error::custom)
    }
}

/// A path from the file, made absolute: `~` is the home folder, and a relative one starts at `base`.
pub(super) fn resolve(base: &Path, path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(path).components().collect(),
    }
}
