//! Brings many rows out of SQLite as one value.
//!
//! sqlx hands each row from thread to thread and copies each cell three times, which costs more than most of our
//! queries do. Cells are set apart by bytes that UTF-8 never has, so nothing needs escaping.

use anyhow::Context;
use rayon::prelude::*;

use crate::store::columns::Row;

const BETWEEN: u8 = 0xff;
const NULL: u8 = 0xfe;
/// Fewer are read sooner than another thread wakes.
const ROWS_PER_THREAD: usize = 500;

/// A query for one blob with every row of `query`. SQLite keeps the order of a subquery that feeds `group_concat`.
pub(super) fn pack(query: &str, columns: &[&str]) -> String {
    let cells: Vec<String> = columns.iter().map(|name| format!("ifnull(\"{name}\", x'{NULL:x}')")).collect();
    let row = format!("concat_ws(x'{BETWEEN:x}', {}, '')", cells.join(", "));
    format!("SELECT CAST(ifnull(group_concat({row}, ''), '') AS BLOB) FROM ({query})")
}

pub(super) fn unpack<T: Send>(
    blob: &[u8],
    columns: &[&str],
    read: impl Fn(&dyn Row) -> anyhow::Result<T> + Sync,
) -> anyhow::Result<Vec<T>> {
    let mut start = 0;
    let cells: Vec<&[u8]> =
        memchr::memchr_iter(BETWEEN, blob).map(|end| &blob[std::mem::replace(&mut start, end + 1)..end]).collect();
    let rows = cells.par_chunks_exact(columns.len()).with_min_len(ROWS_PER_THREAD);
    // In two steps, since only a plain list is filled in place.
    rows.map(|cells| read(&Packed { columns, cells })).collect::<Vec<_>>().into_iter().collect()
}

struct Packed<'a> {
    columns: &'a [&'a str],
    cells: &'a [&'a [u8]],
}

impl Row for Packed<'_> {
    fn integer(&self, name: &str) -> anyhow::Result<Option<i64>> {
        Ok(self.text(name)?.map(str::parse).transpose()?)
    }

    fn text(&self, name: &str) -> anyhow::Result<Option<&str>> {
        let place = self.columns.iter().position(|column| *column == name);
        match self.cells[place.with_context(|| format!("the query has no column {name}"))?] {
            [NULL] => Ok(None),
            cell => Ok(Some(str::from_utf8(cell)?)),
        }
    }
}

#[cfg(test)]
mod tests {
    use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

    use super::*;

    async fn through_sqlite(query: &str) -> Vec<(Option<i64>, Option<String>)> {
        let mut db = SqliteConnection::connect("sqlite::memory:").await.unwrap();
        let columns = ["column1", "column2"];
        let blob: Vec<u8> = sqlx::query_scalar(AssertSqlSafe(pack(query, &columns))).fetch_one(&mut db).await.unwrap();
        unpack(&blob, &columns, |row| Ok((row.integer("column1")?, row.text("column2")?.map(str::to_owned)))).unwrap()
    }

    #[tokio::test]
    async fn rows_keep_their_order_nulls_and_any_text() {
        let values = "VALUES (1, ''), (NULL, 'ÿþ,\"' || char(0, 31) || 'z'), (-9223372036854775808, NULL), (7, '')";
        let text = |text: &str| Some(text.to_owned());
        assert_eq!(
            through_sqlite(&format!("SELECT * FROM ({values}) ORDER BY column1 DESC")).await,
            [(Some(7), text("")), (Some(1), text("")), (Some(i64::MIN), None), (None, text("ÿþ,\"\0\x1fz"))]
        );
        assert_eq!(through_sqlite(&format!("SELECT * FROM ({values}) WHERE FALSE")).await, []);
    }
}
