//! Splits an address or an attribute path, whose quoted keys can hold dots and brackets.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Step<'a> {
    /// Without its quotes, and with its escapes as they are.
    pub text: &'a str,
    /// Whether it stood in brackets.
    pub is_key: bool,
}

pub(super) fn steps(mut rest: &str) -> impl Iterator<Item = Step<'_>> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(['.', ']', '"', ' ']);
        let is_key = rest.starts_with('[');
        let inside = rest.strip_prefix('[').unwrap_or(rest).trim_start();
        let text;
        (text, rest) = match inside.strip_prefix('"') {
            Some(quoted) => quoted.split_at(closing_quote(quoted)),
            None => inside.split_at(inside.find(['.', '[', ']']).unwrap_or(inside.len())),
        };
        (is_key || !text.is_empty()).then_some(Step { text, is_key })
    })
}

/// Where the string that `text` is inside of ends.
pub(super) fn closing_quote(text: &str) -> usize {
    let mut escaped = false;
    let is_end = |byte| {
        let is_end = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        is_end
    };
    text.bytes().position(is_end).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_keep_their_dots_brackets_and_quotes() {
        let texts = |path| steps(path).map(|step| step.text).collect::<Vec<_>>();
        assert_eq!(texts(r#"module.a["x.\"]\\"].t.n[0]"#), ["module", "a", r#"x.\"]\\"#, "t", "n", "0"]);
        assert_eq!(texts(r#"tags[""].b"#), ["tags", "", "b"]);
        assert_eq!(texts(r#"cut["sho"#), ["cut", "sho"]);
    }
}
