//! The JSON grammar, over text that may stop anywhere and go on later.

use super::tree::Node;

pub enum Stop {
    /// The text ran out; call again with more of it.
    Starved,
    Damaged(usize),
    TooDeep,
}

/// The progress through one value.
#[derive(Default)]
pub struct Scanner {
    /// Where to go on from.
    pub at: usize,
    pub nodes: Vec<Node>,
    /// Each open container's closing bracket and node.
    open: Vec<(u8, u32)>,
    after_value: bool,
}

impl Scanner {
    pub fn begin(&mut self) {
        self.at = 0;
        self.after_value = false;
        self.nodes.clear();
        self.open.clear();
    }

    /// Checks one value and leaves `at` after it. With `BUILD`, it also lists the value's parts in `nodes`.
    pub fn scan<const BUILD: bool>(&mut self, text: &[u8], max_depth: usize) -> Result<(), Stop> {
        let mut at = self.at;
        let mut after_value = self.after_value;
        let mut closer = self.open.last().map_or(0, |open| open.0);
        loop {
            if !after_value {
                (self.at, self.after_value) = (at, false);
                let mut node = Node::default();
                if closer == b'}' {
                    let start = expect(text, at, b'"')?;
                    let (end, escaped) = string_end(text, start)?;
                    (node.key_start, node.key_end, node.key_escaped) = (start as u32, end as u32 - 1, escaped);
                    at = expect(text, end, b':')?;
                }
                let (first, start) = token(text, at)?;
                node.start = start as u32;
                at = match first {
                    b'"' => string_end(text, start + 1)?.0,
                    b'{' | b'[' => {
                        if self.open.len() >= max_depth {
                            return Err(Stop::TooDeep);
                        }
                        let (next, inside) = token(text, start + 1)?;
                        if next != closing(first) {
                            (closer, at) = (closing(first), inside);
                            self.open.push((closer, self.nodes.len() as u32));
                            if BUILD {
                                self.nodes.push(node);
                            }
                            continue;
                        }
                        inside + 1
                    }
                    b'n' => word_end(text, start, b"null")?,
                    b'f' => word_end(text, start, b"false")?,
                    b't' => word_end(text, start, b"true")?,
                    _ => number_end(text, start)?,
                };
                if BUILD {
                    node.end = at as u32;
                    self.nodes.push(node);
                }
            }
            after_value = false;
            while text.get(at) != Some(&b',') || closer == 0 {
                (self.at, self.after_value) = (at, true);
                if closer == 0 {
                    return Ok(());
                }
                let next;
                (next, at) = token(text, at)?;
                if next == closer {
                    at += 1;
                    closer = self.close::<BUILD>(at);
                } else if next != b',' {
                    return Err(Stop::Damaged(at));
                }
            }
            at += 1;
        }
    }

    /// Ends the innermost container, and gives the closing bracket of the one around it.
    #[inline(always)]
    fn close<const BUILD: bool>(&mut self, end: usize) -> u8 {
        if let Some((_, index)) = self.open.pop().filter(|_| BUILD) {
            let descendants = self.nodes.len() as u32 - index - 1;
            let node = &mut self.nodes[index as usize];
            (node.end, node.descendants) = (end as u32, descendants);
        }
        self.open.last().map_or(0, |open| open.0)
    }
}

pub fn closing(opening: u8) -> u8 {
    if opening == b'{' { b'}' } else { b']' }
}

#[inline(always)]
fn byte(text: &[u8], at: usize) -> Result<u8, Stop> {
    text.get(at).copied().ok_or(Stop::Starved)
}

/// The next byte that is not white space, and its place.
#[inline(always)]
pub fn token(text: &[u8], mut at: usize) -> Result<(u8, usize), Stop> {
    loop {
        let next = byte(text, at)?;
        if next > b' ' || !matches!(next, b' ' | b'\n' | b'\r' | b'\t') {
            return Ok((next, at));
        }
        at += 1;
    }
}

#[inline(always)]
fn expect(text: &[u8], at: usize, wanted: u8) -> Result<usize, Stop> {
    if text.get(at) == Some(&wanted) {
        return Ok(at + 1);
    }
    let (found, at) = token(text, at)?;
    if found == wanted { Ok(at + 1) } else { Err(Stop::Damaged(at)) }
}

#[inline(always)]
fn word_end<const N: usize>(text: &[u8], at: usize, word: &[u8; N]) -> Result<usize, Stop> {
    match text[at..].first_chunk() {
        Some(found) if found == word => Ok(at + N),
        None if word.starts_with(&text[at..]) => Err(Stop::Starved),
        _ => Err(Stop::Damaged(at)),
    }
}

#[inline(always)]
fn number_end(text: &[u8], mut at: usize) -> Result<usize, Stop> {
    let digits = |start: usize| {
        let mut end = start;
        while byte(text, end)?.is_ascii_digit() {
            end += 1;
        }
        if end > start { Ok(end) } else { Err(Stop::Damaged(start)) }
    };
    at += usize::from(byte(text, at)? == b'-');
    at = if byte(text, at)? == b'0' { at + 1 } else { digits(at)? };
    if byte(text, at)? == b'.' {
        at = digits(at + 1)?;
    }
    if matches!(byte(text, at)?, b'e' | b'E') {
        at = digits(at + 1 + usize::from(matches!(byte(text, at + 1)?, b'+' | b'-')))?;
    }
    Ok(at)
}

/// The place after the closing quote of the string whose contents start at `at`, and whether it has escapes.
#[inline(always)]
fn string_end(text: &[u8], mut at: usize) -> Result<(usize, bool), Stop> {
    let mut escaped = false;
    loop {
        at = plain_end(text, at);
        match byte(text, at)? {
            b'"' => return Ok((at + 1, escaped)),
            b'\\' => (at, escaped) = (escape_end(text, at)?, true),
            ..b' ' => return Err(Stop::Damaged(at)),
            _ => at += 1,
        }
    }
}

/// Passes over bytes that are no quote, backslash or control character, eight at a time while eight are left.
#[inline(always)]
fn plain_end(text: &[u8], mut at: usize) -> usize {
    const EACH: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(EACH * limit) & !word;
    while let Some(chunk) = text.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        // Flipping bit 1 takes the quote to 0x20, just above the control characters, so one test finds both.
        let special = (below(word ^ (EACH * 2), 0x21) | below(word ^ (EACH * 0x5c), 1)) & (EACH * 0x80);
        if special != 0 {
            return at + special.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at
}

fn escape_end(text: &[u8], at: usize) -> Result<usize, Stop> {
    match byte(text, at + 1)? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Ok(at + 2),
        b'u' if text.get(at + 2..at + 6).ok_or(Stop::Starved)?.iter().all(u8::is_ascii_hexdigit) => Ok(at + 6),
        _ => Err(Stop::Damaged(at)),
    }
}
