//! Reads Terraform's JSON syntax.

use std::fmt;

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::IgnoreChanges;
use super::module::{File, Resource};

/// The key that stands for a comment.
const COMMENT: &str = "//";

pub(super) fn parse(text: &str) -> Option<File> {
    let mut file = File::default();
    for (kind, blocks) in members(text)? {
        if kind == "resource" {
            for (resource_type, named) in members(blocks)? {
                for (name, body) in members(named)? {
                    let offset = body.as_ptr().addr() - text.as_ptr().addr();
                    file.resources.push(Resource {
                        resource_type: resource_type.clone(),
                        name,
                        offset,
                        ..resource(body)?
                    });
                }
            }
        } else if kind == "module" {
            for (name, body) in members(blocks)? {
                let source = arguments(serde_json::from_str(body).ok()?).remove("source");
                file.calls.push((name, source.map(|source| constant(source).as_str().unwrap_or_default().to_owned())));
            }
        }
    }
    Some(file)
}

fn resource(body: &str) -> Option<Resource> {
    let mut values = arguments(serde_json::from_str(body).ok()?);
    let flags = arguments(values.remove("lifecycle").unwrap_or_default());
    let references = |name| match flags.get(name) {
        Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        Some(Value::String(keyword)) => vec![keyword.clone()],
        _ => Vec::new(),
    };
    Some(Resource {
        ignore_changes: IgnoreChanges { paths: references("ignore_changes"), has_comment: flags.contains_key(COMMENT) },
        replace_triggered_by: references("replace_triggered_by"),
        constants: values.into_iter().map(|(name, value)| (name, constant(value))).collect(),
        flags,
        ..Resource::default()
    })
}

/// A block's body is an object, or a list of them.
fn arguments(body: Value) -> Map<String, Value> {
    match body {
        Value::Object(arguments) => arguments,
        Value::Array(bodies) => bodies.into_iter().flat_map(arguments).collect(),
        _ => Map::new(),
    }
}

fn constant(value: Value) -> Value {
    match value {
        Value::String(text) if text.contains("${") || text.contains("%{") => Value::Null,
        Value::Array(items) => items.into_iter().map(constant).collect(),
        Value::Object(map) => {
            let is_constant = |key: &str| key != COMMENT && !key.contains("${");
            map.into_iter().filter(|(key, _)| is_constant(key)).map(|(key, item)| (key, constant(item))).collect()
        }
        _ => value,
    }
}

/// The members of an object or of a list of objects, as slices of `text`. This syntax lets a key repeat.
fn members(text: &str) -> Option<Vec<(String, &str)>> {
    let mut found = Vec::new();
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.deserialize_any(Members(&mut found)).and_then(|()| reader.end()).ok()?;
    Some(found)
}

struct Members<'a, 'de>(&'a mut Vec<(String, &'de str)>);

impl<'de> Visitor<'de> for Members<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("blocks")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            self.0.extend((key != COMMENT).then(|| (key, value.get())));
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut objects: A) -> Result<(), A::Error> {
        while let Some(object) = objects.next_element::<&RawValue>()? {
            object.deserialize_map(Members(self.0)).map_err(serde::de::Error::custom)?;
        }
        Ok(())
    }
}
