//! Reads Terraform's native syntax.

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Attribute, Block, Body};
use serde_json::{Map, Value, json};

use super::IgnoreChanges;
use super::module::{File, Resource};
use super::steps::closing_quote;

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
            let has_comment = has_comment_beside(ignored, text)?;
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

/// A comment counts on the attribute's own lines or just above them, and above `lifecycle {` if that comes next.
fn has_comment_beside(attribute: &Attribute, text: &str) -> Option<bool> {
    let span = attribute.span()?;
    let (before, after) = (text.get(..span.start)?, text.get(span.end..)?);
    let mut own_lines = text.get(span)?.lines().chain(after.lines().next());
    let mut above = before.lines().rev().map(str::trim).filter(|line| !line.is_empty());
    let is_comment = |line: &str| line.starts_with('#') || line.starts_with("//") || line.ends_with("*/");
    let commented_above = match above.next()? {
        line if line.starts_with("lifecycle") => has_comment(line) || above.next().is_some_and(is_comment),
        line => is_comment(line),
    };
    Some(commented_above || own_lines.any(has_comment))
}

fn has_comment(mut line: &str) -> bool {
    loop {
        let (code, quoted) = line.split_once('"').unwrap_or((line, ""));
        if ["#", "//", "/*"].iter().any(|mark| code.contains(mark)) {
            return true;
        }
        let Some(rest) = quoted.get(closing_quote(quoted) + 1..) else { return false };
        line = rest;
    }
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
