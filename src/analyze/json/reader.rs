//! Walks a stream of JSON, holding only the value in hand.

use std::io::Read;

use super::scanner::{Scanner, Stop, closing, token};
use super::{Json, MAX_DEPTH, MAX_ENTRY_BYTES};
use crate::analyze::PlanError;

/// What a pipe holds.
const CHUNK: usize = 64 << 10;

type Result<T = ()> = std::result::Result<T, PlanError>;

pub struct Reader<'a> {
    source: &'a mut dyn Read,
    buffer: Vec<u8>,
    /// The first byte of `buffer` that is still needed.
    at: usize,
    /// How many bytes came before `buffer`.
    passed: u64,
    depth: usize,
    scanner: Scanner,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a mut dyn Read) -> Self {
        Self { source, buffer: Vec::new(), at: 0, passed: 0, depth: 0, scanner: Scanner::default() }
    }

    pub fn offset(&self) -> u64 {
        self.passed + self.at as u64
    }

    /// The first byte of the next token, or `None` at the end of the input.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            if let Ok((next, at)) = token(&self.buffer, self.at) {
                self.at = at;
                return Ok(Some(next));
            }
            self.at = self.buffer.len();
            if !self.fill(CHUNK)? {
                return Ok(None);
            }
        }
    }

    /// Goes to the next `text`, and tells whether there is one.
    pub fn seek(&mut self, text: &[u8]) -> Result<bool> {
        loop {
            if let Some(found) = memchr::memmem::find(&self.buffer[self.at..], text) {
                self.at += found;
                return Ok(true);
            }
            self.at = self.at.max(self.buffer.len().saturating_sub(text.len()));
            if !self.fill(CHUNK)? {
                return Ok(false);
            }
        }
    }

    /// Reads the rest, so that whoever writes it is not cut off.
    pub fn drain(&mut self) -> Result {
        std::io::copy(self.source, &mut std::io::sink()).map(drop).map_err(PlanError::Io)
    }

    pub fn skip(&mut self) -> Result {
        self.scan::<false>().map(drop)
    }

    pub fn value(&mut self) -> Result<Json<'_>> {
        let start = self.scan::<true>()?;
        Ok(Json { text: &self.buffer[start..self.at], nodes: &self.scanner.nodes })
    }

    /// Calls `field`, which must read or skip one value, with each key of the object that the plan calls `name`.
    pub fn object(&mut self, name: &'static str, mut field: impl FnMut(&mut Self, &str) -> Result) -> Result {
        let mut key = String::new();
        self.container(b'{', name, |reader| {
            if reader.next()? != b'"' {
                return Err(PlanError::Damaged(reader.offset()));
            }
            key.clear();
            key.push_str(&reader.value()?.scalar());
            reader.expect(b':')?;
            field(reader, &key)
        })
    }

    /// Calls `field` for `key` alone, and skips the rest of the object.
    pub fn only(&mut self, name: &'static str, key: &str, mut field: impl FnMut(&mut Self) -> Result) -> Result {
        self.object(name, |reader, found| if found == key { field(reader) } else { reader.skip() })
    }

    /// Calls `element`, which must read or skip one value, for each element of the array that the plan calls `name`.
    pub fn array(&mut self, name: &'static str, element: impl FnMut(&mut Self) -> Result) -> Result {
        self.container(b'[', name, element)
    }

    /// Null stands for an empty container.
    fn container(&mut self, opening: u8, name: &'static str, mut member: impl FnMut(&mut Self) -> Result) -> Result {
        let first = self.next()?;
        if first != opening {
            self.skip()?;
            return if first == b'n' { Ok(()) } else { Err(PlanError::Shape(name)) };
        }
        if self.depth == MAX_DEPTH {
            return Err(PlanError::TooDeep);
        }
        self.at += 1;
        self.depth += 1;
        if self.next()? != closing(opening) {
            member(self)?;
            while self.next()? == b',' {
                self.at += 1;
                member(self)?;
            }
        }
        self.depth -= 1;
        self.expect(closing(opening))
    }

    fn next(&mut self) -> Result<u8> {
        self.peek()?.ok_or_else(|| self.cut())
    }

    fn expect(&mut self, wanted: u8) -> Result {
        if self.next()? != wanted {
            return Err(PlanError::Damaged(self.offset()));
        }
        self.at += 1;
        Ok(())
    }

    /// Passes one value. With `BUILD` it stays in the buffer, from the place that is returned.
    fn scan<const BUILD: bool>(&mut self) -> Result<usize> {
        self.scanner.begin();
        loop {
            let start = self.at;
            match self.scanner.scan::<BUILD>(&self.buffer[start..], MAX_DEPTH - self.depth) {
                Ok(()) => {
                    self.at += self.scanner.at;
                    return Ok(start);
                }
                Err(Stop::Damaged(at)) => return Err(PlanError::Damaged(self.offset() + at as u64)),
                Err(Stop::TooDeep) => return Err(PlanError::TooDeep),
                Err(Stop::Starved) => {}
            }
            // An unfinished token is scanned again, so reading in proportion to it keeps the time linear.
            let unfinished = self.buffer.len() - start - self.scanner.at;
            if !BUILD {
                self.at += std::mem::take(&mut self.scanner.at);
            }
            if !self.fill(CHUNK.max(unfinished / 2))? {
                return Err(self.cut());
            }
        }
    }

    fn fill(&mut self, wanted: usize) -> Result<bool> {
        self.buffer.drain(..self.at);
        self.passed += std::mem::take(&mut self.at) as u64;
        if self.buffer.len() > MAX_ENTRY_BYTES {
            return Err(PlanError::TooLarge);
        }
        let held = self.buffer.len();
        let mut filled = held;
        // A pipe gives what it has. Only a long token is worth waiting for more.
        while filled == held || (wanted > CHUNK && filled < held + wanted) {
            self.buffer.resize(filled + CHUNK, 0);
            match self.source.read(&mut self.buffer[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                Err(error) => return Err(PlanError::Io(error)),
            }
        }
        self.buffer.truncate(filled);
        Ok(filled > held)
    }

    fn cut(&self) -> PlanError {
        PlanError::Cut(self.passed + self.buffer.len() as u64)
    }
}
