//! Reads Terraform's native syntax.

use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Block, Body};
use serde_json::{Map, Value, json};

use super::IgnoreChanges;
use super::module::{File, Resource};

/// The parser's error quotes the source, so it is dropped.
pub(super) fn parse(text: &str) -> Option<File> {
    let mut file = File::default();
    for block in hcl_edit::parser::parse_body(text).ok()?.blocks() {
        match (block.ident.as_str(), block.labels.as_slice()) {
            ("resource", [resource_type, name]) => file.resources.push(Resource {
                resource_type: resource_type.as_str().to_owned(),
                name: name.as_str().to_owned(),
                ..resource(block, text)?
            }),
            ("module", [name]) => {
                let source = block.body.get_attribute("source");
                let source = source.map(|source| source.value.as_str().unwrap_or_default().to_owned());
                file.calls.push((name.as_str().to_owned(), source));
            }
            ("resource" | "module", _) => return None,
            _ => {}
        }
    }
    Some(file)
}

fn resource(block: &Block, text: &str) -> Option<Resource> {
    let mut resource =
        Resource { offset: block.span()?.start, constants: constants(&block.body), ..Resource::default() };
    if let Some(lifecycle) = block.body.get_blocks("lifecycle").next() {
        resource.flags = constants(&lifecycle.body);
        if let Some(triggers) = lifecycle.body.get_attribute("replace_triggered_by") {
            resource.replace_triggered_by = references(&triggers.value, text);
        }
        if let Some(ignored) = lifecycle.body.get_attribute("ignore_changes") {
            let has_comment = has_comment_beside(ignored.span()?, lifecycle.span()?, text);
            resource.ignore_changes = IgnoreChanges { paths: references(&ignored.value, text), has_comment };
        }
    }
    Some(resource)
}

fn references(expression: &Expression, text: &str) -> Vec<String> {
    match expression {
        Expression::Array(items) => items.iter().flat_map(|item| references(item, text)).collect(),
        // The spelling of Terraform 0.11, which is still taken.
        Expression::String(quoted) if quoted.as_str() == "*" => vec![IgnoreChanges::ALL.to_owned()],
        Expression::String(quoted) => vec![quoted.as_str().to_owned()],
        _ => expression.span().and_then(|span| text.get(span)).map(|code| code.trim().to_owned()).into_iter().collect(),
    }
}

/// A comment counts on the attribute's own lines or just above them, and on or above the line `lifecycle {`.
fn has_comment_beside(attribute: Range<usize>, lifecycle: Range<usize>, text: &str) -> bool {
    let is_comment_above = |start: usize| {
        let above = text[..start].trim_end().lines().next_back().unwrap_or_default().trim_start();
        above.starts_with('#') || above.starts_with("//") || above.ends_with("*/")
    };
    let rest_of_line = |start: usize| text[start..].lines().next();
    let own_lines = text[attribute.clone()].lines().chain(rest_of_line(attribute.end));
    own_lines.chain(rest_of_line(lifecycle.start)).any(has_comment)
        || [attribute.start, lifecycle.start].into_iter().any(is_comment_above)
}

fn has_comment(line: &str) -> bool {
    let mut outside_quotes = line.split('"').step_by(2);
    outside_quotes.any(|code| ["#", "//", "/*"].iter().any(|mark| code.contains(mark)))
}

/// A body in the shape that a plan gives it, where nested blocks are lists.
fn constants(body: &Body) -> Map<String, Value> {
    let mut values: Map<_, _> =
        body.attributes().map(|one| (one.key.as_str().to_owned(), constant(&one.value))).collect();
    for block in body.blocks().filter(|block| !block.is_labeled()) {
        if let Value::Array(blocks) = values.entry(block.ident.as_str()).or_insert(json!([])) {
            blocks.push(constants(&block.body).into());
        }
    }
    values
}

fn constant(expression: &Expression) -> Value {
    let key = |key: &ObjectKey| match key {
        ObjectKey::Ident(name) => Some(name.as_str().to_owned()),
        ObjectKey::Expression(expression) => expression.as_str().map(str::to_owned),
    };
    match expression {
        Expression::Bool(value) => json!(value.value()),
        Expression::Number(number) => json!(number.value().as_f64()),
        Expression::String(text) => json!(text.as_str()),
        Expression::Parenthesis(inner) => constant(inner.inner()),
        Expression::Array(items) => items.iter().map(constant).collect(),
        Expression::Object(map) => {
            map.iter().filter_map(|(name, item)| Some((key(name)?, constant(item.expr())))).collect()
        }
        _ => Value::Null,
    }
}
