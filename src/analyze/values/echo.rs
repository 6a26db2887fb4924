//! A parent's attribute often shows the rules, routes or attachments that sibling resources manage.
//!
//! Both sides reduce each such member to the same claim, a hash of the parent's id and what tells the member apart.

use std::cell::RefCell;
use std::collections::BTreeSet;

use foldhash::HashSet;

use super::fingerprint::{EMPTY, Lens, Print, combine, hash};
use crate::analyze::Tracking;
use crate::analyze::catalogue::{Echo, covers};
use crate::analyze::json::Json;
use crate::domain::digest::Digest;

const EVERY_PROTOCOL: &str = "-1";
const PORTS: [&str; 2] = ["from_port", "to_port"];

/// One member of a parent's attribute, listed once for each type of sibling that could manage it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    content: u64,
    claim: u64,
    /// The member is the attribute's whole value.
    whole: bool,
}

pub(super) fn echoes_at(lens: Lens, path: &str) -> impl Iterator<Item = &'static Echo> + Clone {
    lens.facts.echoes.iter().filter(|echo| path.starts_with(echo.attribute) && covers(path, echo.attribute))
}

/// The members of `value`, if siblings can manage the attribute at `path`.
pub(super) fn members(lens: Lens, parent: Json, path: &mut String, value: Json) -> Option<Box<[Member]>> {
    let echoes: Vec<_> = echoes_at(lens, path).map(|echo| (echo, loose(parent.at(echo.link.0)))).collect();
    if echoes.is_empty() {
        return None;
    }
    let mut members = Vec::new();
    let mut add = |content, element: Json, part: Json| {
        members.extend(echoes.iter().map(|(echo, link)| {
            let same = echo.same.iter().map(|(field, _)| (*field, element.at(field)));
            Member { content, claim: claim(echo, link, same, part), whole: is_whole(echo) }
        }));
    };
    if !value.is_array() {
        let content = lens.hash(path, value);
        if content != EMPTY {
            add(content, value, Json::default());
        }
    }
    let merged =
        |field: &Json| echoes.iter().flat_map(|(echo, _)| &echo.each).any(|(name, _)| *field.key() == *name.as_bytes());
    for element in value.children().filter(|_| value.is_array()) {
        let shared = match element.is_object() {
            true => lens.hash_fields(path, element.children().filter(|field| !merged(field) && !is_unset(*field))),
            false => lens.hash(path, element),
        };
        let mut parts = element.children().filter(merged).flat_map(each).peekable();
        if parts.peek().is_none() {
            add(combine(shared, EMPTY), element, Json::default());
        }
        parts.for_each(|part| add(combine(shared, hash(&part.scalar())), element, part));
    }
    members.sort_unstable();
    members.dedup();
    Some(members.into())
}

fn is_whole(echo: &Echo) -> bool {
    echo.same.is_empty() && echo.each.is_empty()
}

/// One side writes null where the other writes a zero value.
fn is_unset(value: Json) -> bool {
    matches!(value.raw(), b"null" | b"false" | b"0" | b"\"\"")
}

/// The elements of a list, or a single value, without those that are not set.
fn each(value: Json) -> impl Iterator<Item = Json> {
    value.children().chain((!value.is_container()).then_some(value)).filter(|one| !is_unset(*one))
}

/// A value as either side may spell it.
fn loose(value: Json) -> String {
    let mut parts: Vec<_> = each(value).map(|one| one.scalar().to_lowercase()).collect();
    parts.sort_unstable();
    parts.join("\n")
}

fn protocol(value: Json) -> String {
    let numbers = [("all", EVERY_PROTOCOL), ("icmp", "1"), ("tcp", "6"), ("udp", "17"), ("icmpv6", "58")];
    let name = loose(value);
    numbers.into_iter().find(|(known, _)| *known == name).map_or(name, |(_, number)| number.to_owned())
}

/// AWS does not keep the ports of a rule for every protocol.
pub(super) fn is_unused_port(path: &str, old: Json, new: Json) -> bool {
    let covers_all =
        |rule: Json| ["protocol", "ip_protocol"].iter().any(|key| protocol(rule.get(key)) == EVERY_PROTOCOL);
    PORTS.contains(&path) && covers_all(old) && covers_all(new)
}

fn claim<'a>(echo: &Echo, link: &str, same: impl Iterator<Item = (&'a str, Json<'a>)>, part: Json) -> u64 {
    let mut same: Vec<_> =
        same.map(|(field, value)| (field, if field == "protocol" { protocol(value) } else { loose(value) })).collect();
    if same.iter().any(|(field, value)| *field == "protocol" && value == EVERY_PROTOCOL) {
        same.retain(|(field, _)| !PORTS.contains(field));
    }
    // `self = true` in a rule stands for the parent's own id, which a sibling may give instead.
    let part = if part.is_true() { link.to_owned() } else { loose(part) };
    let values = same.iter().map(|(_, value)| value.as_str());
    [echo.sibling, echo.attribute, link, &part].into_iter().chain(values).map(hash).fold(EMPTY, combine)
}

/// Which state of a sibling or a parent a value comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Stored,
    Refreshed,
    Planned,
}

/// What the plan's sibling resources manage.
pub struct Siblings<'a> {
    claims: [HashSet<u64>; 3],
    tracking: Option<&'a Tracking>,
    /// What the run before knew, and this one needed.
    carried: RefCell<BTreeSet<Digest>>,
}

impl<'a> Siblings<'a> {
    pub fn new(tracking: Option<&'a Tracking>) -> Self {
        Self { claims: Default::default(), tracking, carried: RefCell::default() }
    }

    pub fn add(&mut self, side: Side, echoes: &[(&str, &Echo)], sibling: Json) {
        for (_, echo) in echoes {
            if echo.when.is_some_and(|when| !when.is_on(&sibling.at(when.path).scalar())) {
                continue;
            }
            let mut parts: Vec<_> = echo.each.iter().flat_map(|(_, attribute)| each(sibling.at(attribute))).collect();
            if parts.is_empty() {
                parts.push(Json::default());
            }
            for link in each(sibling.at(echo.link.1)).map(loose) {
                let same = || echo.same.iter().map(|(field, attribute)| (*field, sibling.at(attribute)));
                self.claims[side as usize].extend(parts.iter().map(|part| claim(echo, &link, same(), *part)));
            }
        }
    }

    fn claims(&self, side: Side, member: &Member) -> bool {
        self.claims[side as usize].contains(&member.claim)
    }

    /// The hash of a present or planned value, without what siblings manage.
    pub fn own(&self, print: &Print) -> u64 {
        sum_unless(print, |member| self.claims(Side::Refreshed, member))
    }

    /// The hashes of a stored and a refreshed value, without what siblings manage or have stopped managing.
    pub fn own_drift(&self, stored: &Print, refreshed: &Print) -> (u64, u64) {
        let (Print::Members(old), Print::Members(new)) = (stored, refreshed) else {
            return (self.own(stored), self.own(refreshed));
        };
        let now = self.own(refreshed);
        // A sibling that managed a whole attribute leaves some default behind. Only the first one seen is excused.
        let unmanaged = |member: &&Member| member.whole && !self.claims(Side::Refreshed, member);
        let left_behind = old.iter().chain(new).filter(unmanaged).any(|member| {
            let excused = combine(member.claim, now);
            self.carry(excused, self.was_managed(member) || self.recalls(excused))
        });
        if left_behind {
            return (now, now);
        }
        let gone =
            |member: &Member| new.binary_search(member).is_err() && self.carry(member.claim, self.was_managed(member));
        (sum_unless(stored, |member| self.claims(Side::Refreshed, member) || gone(member)), now)
    }

    fn was_managed(&self, member: &Member) -> bool {
        self.claims(Side::Stored, member) || self.recalls(member.claim)
    }

    fn recalls(&self, claim: u64) -> bool {
        self.tracking.is_some_and(|tracking| tracking.recall.siblings.contains(&tracking.digest(claim)))
    }

    fn carry(&self, claim: u64, needed: bool) -> bool {
        if let Some(tracking) = self.tracking.filter(|_| needed) {
            self.carried.borrow_mut().insert(tracking.digest(claim));
        }
        needed
    }

    /// What the next run must know. A partial plan cannot tell what is no longer needed.
    pub fn to_recall(&self, partial: bool) -> BTreeSet<Digest> {
        let Some(tracking) = self.tracking else { return BTreeSet::new() };
        let mut recall = self.carried.take();
        let claims = [Side::Refreshed, Side::Planned].into_iter().flat_map(|side| &self.claims[side as usize]);
        recall.extend(claims.map(|claim| tracking.digest(*claim)));
        recall.extend(tracking.recall.siblings.iter().filter(|_| partial));
        recall
    }
}

fn sum_unless(print: &Print, managed: impl Fn(&Member) -> bool) -> u64 {
    match print {
        Print::Whole(hash) => *hash,
        Print::Members(members) => members
            .chunk_by(|a, b| a.content == b.content)
            .filter(|claims| !claims.iter().any(&managed))
            .fold(EMPTY, |sum, claims| sum.wrapping_add(claims[0].content)),
    }
}
