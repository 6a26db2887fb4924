//! Brings many rows out of SQLite as one value.
//!
//! sqlx hands each row from thread to thread and copies each cell three times, which costs more than most of our
//! queries do. Cells are set apart by bytes that UTF-8 never has, so nothing needs escaping.

use anyhow::Context;
use rayon::prelude::*;

use crate::store::columns::Row;

const CELL_END: u8 = 0xff;
const NULL: u8 = 0xfe;
const ROW_END: u8 = 0xfd;
/// Fewer are read sooner than another thread wakes.
const ROWS_PER_PART: usize = 700;

/// A query for one blob with every row of `query`. SQLite keeps the order of a subquery that feeds `group_concat`.
pub(super) fn pack(query: &str, columns: &[&str]) -> String {
    // As text and not as blobs, which SQLite would copy to convert for every cell.
    let [cell_end, null, row_end] = [CELL_END, NULL, ROW_END].map(|byte| format!("concat(x'{byte:x}')"));
    let cells: Vec<String> = columns.iter().map(|name| format!("ifnull(\"{name}\", {null})")).collect();
    let row = format!("concat_ws({cell_end}, {}, {row_end})", cells.join(", "));
    format!("SELECT CAST(ifnull(group_concat({row}, ''), '') AS BLOB) FROM ({query})")
}

/// Adds each row to a part of the answer. Threads fill the parts side by side, and they come in the rows' order.
pub(super) fn unpack<Part: Default + Send>(
    blob: &[u8],
    columns: &[&str],
    add: impl Fn(&mut Part, &dyn Row) -> anyhow::Result<()> + Sync,
) -> anyhow::Result<Vec<Part>> {
    let rows: Vec<&[u8]> = pieces(blob, ROW_END).collect();
    let fill = |rows: &[&[u8]]| {
        let (mut part, mut cells) = (Part::default(), Vec::new());
        for row in rows {
            cells.clear();
            cells.extend(pieces(row, CELL_END));
            add(&mut part, &Packed { columns, cells: &cells })?;
        }
        Ok(part)
    };
    rows.par_chunks(ROWS_PER_PART).map(fill).collect()
}

fn pieces(bytes: &[u8], end_mark: u8) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(end_mark, bytes).map(move |end| &bytes[std::mem::replace(&mut start, end + 1)..end])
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
        let add = |part: &mut Vec<_>, row: &dyn Row| {
            part.push((row.integer("column1")?, row.text("column2")?.map(str::to_owned)));
            Ok(())
        };
        unpack(&blob, &columns, add).unwrap().concat()
    }

    #[tokio::test]
    async fn rows_keep_their_order_nulls_and_any_text() {
        let values = "VALUES (1, ''), (NULL, 'ÿþý,\"' || char(0, 31) || 'z'), (-9223372036854775808, NULL), (7, '')";
        let text = |text: &str| Some(text.to_owned());
        assert_eq!(
            through_sqlite(&format!("SELECT * FROM ({values}) ORDER BY column1 DESC")).await,
            [(Some(7), text("")), (Some(1), text("")), (Some(i64::MIN), None), (None, text("ÿþý,\"\0\x1fz"))]
        );
        assert_eq!(through_sqlite(&format!("SELECT * FROM ({values}) WHERE FALSE")).await, []);
    }

    #[tokio::test]
    async fn parts_keep_their_order() {
        let query = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000) \
            SELECT i AS column1, NULL AS column2 FROM n ORDER BY i DESC";
        assert!(through_sqlite(query).await.into_iter().eq((1..=5000).rev().map(|number| (Some(number), None))));
    }
}
