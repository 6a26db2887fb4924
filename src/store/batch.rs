//! Statements over many rows, sent in small chunks: SQLite looks up each `$N` linearly.

use std::fmt::Write;

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe};

const PARAMETERS_PER_CHUNK: usize = 240;

#[derive(Clone)]
pub(super) enum Param {
    Int(Option<i64>),
    Text(Option<String>),
}

macro_rules! param_from {
    ($($type:ty => $variant:ident($convert:expr)),+ $(,)?) => {$(
        impl From<Option<$type>> for Param {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map($convert))
            }
        }

        impl From<$type> for Param {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }
    )+};
}

param_from! {
    i64 => Int(i64::from),
    u32 => Int(i64::from),
    bool => Int(i64::from),
    Timestamp => Int(Timestamp::as_millisecond),
    &str => Text(str::to_owned),
    String => Text(String::from),
}

macro_rules! params {
    ($($value:expr),* $(,)?) => { [$($crate::store::batch::Param::from($value)),*] };
}
pub(super) use params;

/// Runs `sql` for each chunk of `rows`, and gives every row that it returns.
///
/// `sql` takes `shared` as `$1` onwards. Its `{rows}` stands for `row` once per row, joined by commas,
/// with each `?` of `row` taking that row's next value.
pub(super) async fn for_rows<const N: usize>(
    connection: &mut AnyConnection,
    sql: &str,
    shared: &[Param],
    row: &str,
    rows: Vec<[Param; N]>,
) -> anyhow::Result<Vec<AnyRow>> {
    let mut returned = Vec::new();
    for chunk in rows.chunks(PARAMETERS_PER_CHUNK / N) {
        let mut numbered = String::new();
        let mut number = shared.len();
        for character in vec![row; chunk.len()].join(", ").chars() {
            if character == '?' {
                number += 1;
                write!(numbered, "${number}")?;
            } else {
                numbered.push(character);
            }
        }
        let values = shared.iter().chain(chunk.iter().flatten()).cloned();
        returned.extend(fetch(connection, sql.replace("{rows}", &numbered), values).await?);
    }
    Ok(returned)
}

/// Runs one statement whose text comes from our own code.
pub(super) fn fetch<'c>(
    connection: &'c mut AnyConnection,
    sql: impl Into<String>,
    values: impl IntoIterator<Item = Param>,
) -> BoxFuture<'c, sqlx::Result<Vec<AnyRow>>> {
    let query = values.into_iter().fold(sqlx::query(AssertSqlSafe(sql.into())), |query, value| match value {
        Param::Int(value) => query.bind(value),
        Param::Text(value) => query.bind(value),
    });
    Box::pin(query.fetch_all(connection))
}
