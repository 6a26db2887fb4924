//! Attribute paths and resource addresses, which share a spelling: `name[0].name["any key"]`.

use std::fmt::Write;

pub fn push_key(path: &mut String, key: &str) {
    let is_name = key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    if !is_name {
        let _ = write!(path, "[{}]", serde_json::Value::from(key));
        return;
    }
    if !path.is_empty() {
        path.push('.');
    }
    path.push_str(key);
}

/// Each name, and each index with its brackets, with the length of the path up to its end.
pub fn steps(path: &str) -> impl Iterator<Item = (&str, usize)> {
    let bytes = path.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + usize::from(*bytes.get(end)? == b'.');
        let rest = &bytes[start..];
        let length = match rest {
            [b'[', ..] => index_length(rest),
            _ => rest.iter().position(|byte| matches!(byte, b'.' | b'[')).unwrap_or(rest.len()),
        };
        end = start + length;
        Some((&path[start..end], end))
    })
}

fn index_length(text: &[u8]) -> usize {
    let (mut quoted, mut escaped) = (false, false);
    let closes = |byte: &u8| {
        quoted ^= *byte == b'"' && !escaped;
        escaped = *byte == b'\\' && !escaped;
        *byte == b']' && !quoted
    };
    text.iter().position(closes).map_or(text.len(), |at| at + 1)
}

pub fn is_index(step: &str) -> bool {
    step.starts_with('[')
}

/// The path without its indexes: for an address, the block that declares it.
pub fn without_indexes(path: &str) -> String {
    let (mut plain, mut rest) = (String::with_capacity(path.len()), path);
    while let Some((before, _)) = rest.split_once('[') {
        plain.push_str(before);
        rest = &rest[before.len()..];
        rest = &rest[index_length(rest.as_bytes())..];
    }
    plain.push_str(rest);
    if plain.starts_with('.') {
        plain.remove(0);
    }
    plain
}

/// Whether `path` is `ancestor` or lies below it.
pub fn is_within(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// The length of each module instance's address in `address`, outermost first.
pub fn module_ends(address: &str) -> impl Iterator<Item = usize> {
    let mut steps = steps(address).peekable();
    std::iter::from_fn(move || {
        steps.next_if(|(step, _)| *step == "module")?;
        let (_, end) = steps.next()?;
        Some(steps.next_if(|(step, _)| is_index(step)).map_or(end, |(_, end)| end))
    })
}

/// The `count` or `for_each` key of a resource instance, with its brackets.
pub fn instance_key(address: &str) -> Option<&str> {
    steps(address).last().map(|(step, _)| step).filter(|step| is_index(step))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_may_hold_dots_brackets_and_quotes() {
        let address = r#"module.a["x\"].y\\"].module.b.aws_s3_bucket.c["a.b[0]"]"#;
        assert_eq!(without_indexes(address), "module.a.module.b.aws_s3_bucket.c");
        assert_eq!(instance_key(address), Some(r#"["a.b[0]"]"#));
        let modules: Vec<_> = module_ends(address).map(|end| &address[..end]).collect();
        assert_eq!(modules, [r#"module.a["x\"].y\\"]"#, r#"module.a["x\"].y\\"].module.b"#]);
    }

    #[test]
    fn a_longer_name_is_not_below_a_shorter_one() {
        assert!(is_within("tags.Name", "tags") && is_within("tags[0]", "tags") && is_within("tags", "tags"));
        assert!(!is_within("tags_all", "tags"));
    }
}
