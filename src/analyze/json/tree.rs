//! A checked JSON value, read in place.

use std::borrow::Cow;

/// One value and its key, as places in the text. A container's descendants follow it.
#[derive(Clone, Copy, Default)]
pub struct Node {
    pub key_start: u32,
    pub key_end: u32,
    pub key_escaped: bool,
    pub start: u32,
    pub end: u32,
    pub descendants: u32,
}

/// The default is a missing value, which reads as null. There is no `Debug`, so that no value can be logged.
#[derive(Clone, Copy, Default)]
pub struct Json<'a> {
    pub(super) text: &'a [u8],
    pub(super) nodes: &'a [Node],
}

impl<'a> Json<'a> {
    /// The value as it was written.
    pub fn raw(self) -> &'a [u8] {
        self.nodes.first().map_or(b"null", |node| &self.text[node.start as usize..node.end as usize])
    }

    fn first_byte(self) -> u8 {
        self.nodes.first().map_or(b'n', |node| self.text[node.start as usize])
    }

    pub fn exists(self) -> bool {
        !self.nodes.is_empty()
    }

    pub fn is_null(self) -> bool {
        self.first_byte() == b'n'
    }

    pub fn is_true(self) -> bool {
        self.first_byte() == b't'
    }

    pub fn is_string(self) -> bool {
        self.first_byte() == b'"'
    }

    pub fn is_object(self) -> bool {
        self.first_byte() == b'{'
    }

    pub fn is_array(self) -> bool {
        self.first_byte() == b'['
    }

    pub fn is_container(self) -> bool {
        self.is_object() || self.is_array()
    }

    /// Whether `true` is here or anywhere below.
    pub fn has_true(self) -> bool {
        self.nodes.iter().any(|node| self.text[node.start as usize] == b't')
    }

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.is_string().then(|| unquote(self.raw()))
    }

    /// A scalar without its quotes; empty for null and for a container.
    pub fn scalar(self) -> Cow<'a, str> {
        match self.first_byte() {
            b'"' => unquote(self.raw()),
            b'n' | b'{' | b'[' => Cow::Borrowed(""),
            _ => String::from_utf8_lossy(self.raw()),
        }
    }

    /// The key that this value has in its object.
    pub fn key(self) -> Cow<'a, [u8]> {
        let Some(node) = self.nodes.first() else { return Cow::default() };
        let (start, end) = (node.key_start as usize, node.key_end as usize);
        if node.key_escaped {
            Cow::Owned(unquote(&self.text[start - 1..=end]).into_owned().into_bytes())
        } else {
            Cow::Borrowed(&self.text[start..end])
        }
    }

    /// The elements of an array or the values of an object.
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let mut rest = self.nodes.get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let nodes;
            (nodes, rest) = rest.split_at(rest.first()?.descendants as usize + 1);
            Some(Self { text: self.text, nodes })
        })
    }

    pub fn get(self, key: &str) -> Self {
        self.children().find(|child| *child.key() == *key.as_bytes()).unwrap_or_default()
    }

    pub fn index(self, index: usize) -> Self {
        self.children().nth(index).filter(|_| self.is_array()).unwrap_or_default()
    }

    /// The value at a catalogue path, taking the first of each nested block.
    pub fn at(self, path: &str) -> Self {
        let names = path.split('.').filter(|name| !name.is_empty());
        names.fold(self, |value, name| if value.is_array() { value.index(0) } else { value }.get(name))
    }

    /// The object's value for each of `keys`, which are sorted.
    pub fn pick(self, keys: &[Cow<[u8]>]) -> Vec<Self> {
        let mut values = vec![Self::default(); keys.len()];
        for child in self.children().filter(|_| self.is_object()) {
            if let Ok(found) = keys.binary_search(&child.key()) {
                values[found] = child;
            }
        }
        values
    }
}

fn unquote(quoted: &[u8]) -> Cow<'_, str> {
    let contents = &quoted[1..quoted.len() - 1];
    let decoded = memchr::memchr(b'\\', contents).and_then(|_| serde_json::from_slice(quoted).ok());
    match decoded {
        Some(decoded) => Cow::Owned(decoded),
        // `from_utf8` is several times as fast as the lossy form on good text.
        None => str::from_utf8(contents).map_or_else(|_| String::from_utf8_lossy(contents), Cow::Borrowed),
    }
}
