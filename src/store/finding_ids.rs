//! Gives a finding that opens its id: the one it had before, or a new short one.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Tx;
use super::batch::{for_rows, params};
use super::columns::{Named, get};
use crate::domain::diff::Entry;
use crate::domain::finding::{Finding, Kind};

pub(super) struct Identified {
    pub id: String,
    /// Set when it was open before.
    pub first_seen: Option<Timestamp>,
}

impl Tx {
    /// One for each entry, in order.
    pub(super) async fn identify(&mut self, workspace: &str, entries: &[Entry]) -> anyhow::Result<Vec<Identified>> {
        let mut earlier = self.resolved_at_addresses(workspace, entries).await?;
        let mut identified: Vec<_> = entries
            .iter()
            .map(|Entry { finding, .. }| {
                let identity = (finding.kind, finding.address.clone(), finding.deposed.clone().unwrap_or_default());
                earlier.remove(&identity).unwrap_or(Identified { id: String::new(), first_seen: None })
            })
            .collect();

        let mut given = HashSet::new();
        for attempt in 0.. {
            let unnamed = identified.iter_mut().zip(entries).filter(|(one, _)| one.id.is_empty());
            let proposals: Vec<_> =
                unnamed.map(|(one, entry)| (one, short_id(workspace, &entry.finding, attempt))).collect();
            if proposals.is_empty() {
                break;
            }
            let ids = proposals.iter().map(|(_, id)| params![id.as_str()]).collect();
            for row in for_rows(&mut self.inner, "SELECT id FROM findings WHERE id IN ({rows})", &[], "?", ids).await? {
                given.insert(get::<String>(&row, "id")?);
            }
            for (one, id) in proposals {
                if given.insert(id.clone()) {
                    one.id = id;
                }
            }
        }
        Ok(identified)
    }

    async fn resolved_at_addresses(
        &mut self,
        workspace: &str,
        entries: &[Entry],
    ) -> anyhow::Result<HashMap<(Kind, String, String), Identified>> {
        let sql = "SELECT id, kind, address, deposed, first_seen FROM findings \
            WHERE workspace = $1 AND address IN ({rows}) AND status <> 'open' ORDER BY revision";
        let addresses = entries.iter().map(|entry| params![&*entry.finding.address]).collect();
        let earlier = |row| {
            let identity = (get::<Named<_>>(row, "kind")?.0, get(row, "address")?, get(row, "deposed")?);
            Ok((identity, Identified { id: get(row, "id")?, first_seen: Some(get(row, "first_seen")?) }))
        };
        for_rows(&mut self.inner, sql, &params![workspace], "?", addresses).await?.iter().map(earlier).collect()
    }
}

/// Starts with a letter, so that it is never taken for a run's number.
fn short_id(workspace: &str, finding: &Finding, attempt: u64) -> String {
    let identity =
        [workspace, finding.kind.as_str(), &finding.address, finding.deposed.as_deref().unwrap_or("")].join("\n");
    format!("f{:09x}", xxh3_64_with_seed(identity.as_bytes(), attempt) >> 28)
}
