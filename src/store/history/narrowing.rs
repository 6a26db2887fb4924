//! Finds the few revisions that a rare type, path or address leaves, so that a search need not read a year of them.

use super::sql::{Sql, any};
use crate::domain::history::{FindingFilter, Pattern};
use crate::store::columns::get;
use crate::store::{Dialect, Store};

/// With more matches than this, a search in the listing's order fills its page sooner than they can be sorted.
const FEW_REVISIONS: usize = 2_000;

impl Store {
    /// Some revisions among which are all that `filter` matches, if they are few. PostgreSQL plans this by itself.
    pub(super) async fn few_candidates(&self, filter: &FindingFilter) -> anyhow::Result<Option<Vec<i64>>> {
        type Select = fn(&mut Sql, &[Pattern]) -> String;
        let probes: [(_, Select); 3] =
            [(&filter.types, by_type), (&filter.paths, by_paths), (&filter.addresses, by_address)];
        for (patterns, select) in probes {
            if patterns.is_empty() || self.dialect == Dialect::Postgres {
                continue;
            }
            let mut sql = Sql::new(self.dialect);
            let query = format!("{} LIMIT {}", select(&mut sql, patterns), FEW_REVISIONS + 1);
            let ids = sql.fetch_many(&self.reader, query, |row| get(row, "id")).await?;
            if ids.len() <= FEW_REVISIONS {
                return Ok(Some(ids));
            }
        }
        Ok(None)
    }
}

fn by_type(sql: &mut Sql, patterns: &[Pattern]) -> String {
    by_value("resource_type", "revisions_by_type", &any(patterns.iter().map(|one| sql.matches("known", one))))
}

fn by_paths(sql: &mut Sql, patterns: &[Pattern]) -> String {
    by_value("paths", "revisions_by_paths", &any(patterns.iter().map(|one| sql.any_covered("known", one))))
}

fn by_address(sql: &mut Sql, patterns: &[Pattern]) -> String {
    let condition = any(patterns.iter().map(|one| sql.covers("address", one)));
    format!("SELECT id FROM revisions INDEXED BY revisions_by_address WHERE {condition}")
}

/// For a column with few values: steps from each to the next, and tests each once, as `known`.
fn by_value(column: &str, index: &str, condition: &str) -> String {
    let revisions = format!("revisions INDEXED BY {index}");
    format!(
        "WITH RECURSIVE each_value (known) AS (SELECT MIN({column}) FROM {revisions} UNION ALL \
         SELECT (SELECT MIN({column}) FROM {revisions} WHERE {column} > known) FROM each_value WHERE known IS NOT NULL) \
         SELECT id FROM {revisions} WHERE {column} IN (SELECT known FROM each_value WHERE {condition})"
    )
}
