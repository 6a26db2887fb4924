//! Builds a query whose conditions depend on what was asked.

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{Any, AnyPool, AssertSqlSafe, Column, Executor, Row as _, SqlSafeStr, Statement};

use super::packed;
use crate::domain::history::{Paging, Pattern};
use crate::store::Dialect;
use crate::store::columns::Row;

/// `SQLITE_TOOBIG`: the answer does not fit in one value.
const OVER_A_GIGABYTE: &str = "18";

/// Collects the text that a query binds. Numbers and times are written into it, being safe as they are.
#[derive(Clone)]
pub(super) struct Sql {
    dialect: Dialect,
    texts: Vec<String>,
}

impl Sql {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, texts: Vec::new() }
    }

    /// Gives the placeholder.
    pub fn text(&mut self, text: &str) -> String {
        self.texts.push(text.to_owned());
        format!("${}", self.texts.len())
    }

    /// A table with the column `value`, from a JSON list of strings.
    pub fn each(&self, json: &str) -> String {
        match self.dialect {
            Dialect::Sqlite => format!("json_each({json})"),
            Dialect::Postgres => format!("json_array_elements_text(CAST({json} AS json))"),
        }
    }

    /// One parameter, however long the list.
    pub fn one_of<T: AsRef<str>>(&mut self, column: &str, values: &[T]) -> String {
        if let [only] = values {
            return format!("{column} = {}", self.text(only.as_ref()));
        }
        let list = self.text(&values.iter().map(T::as_ref).collect::<serde_json::Value>().to_string());
        format!("{column} IN (SELECT value FROM {})", self.each(&list))
    }

    /// `None` is every workspace.
    pub fn within(&mut self, column: &str, workspaces: Option<&[String]>) -> String {
        workspaces.map_or_else(|| "TRUE".to_owned(), |names| self.one_of(column, names))
    }

    /// Letter case counts, as it does in Terraform.
    pub fn matches(&mut self, column: &str, Pattern(glob): &Pattern) -> String {
        match self.dialect {
            Dialect::Sqlite => format!("{column} GLOB {}", self.text(&glob.replace('[', "[[]"))),
            Dialect::Postgres => {
                let literal = glob.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
                format!("{column} LIKE {}", self.text(&literal.replace('*', "%").replace('?', "_")))
            }
        }
    }

    pub fn covers(&mut self, column: &str, pattern: &Pattern) -> String {
        let prefix = self.matches(column, &pattern.as_prefix());
        format!("({prefix} AND {})", any(pattern.with_children().map(|one| self.matches(column, &one))))
    }

    /// Whether `pattern` covers any string of the JSON list `list`.
    pub fn any_covered(&mut self, list: &str, pattern: &Pattern) -> String {
        let (likely, exact) = (self.matches(list, &pattern.inside_json()), self.covers("value", pattern));
        format!("({likely} AND EXISTS (SELECT 1 FROM {} WHERE {exact}))", self.each(list))
    }

    /// SQLite keeps no statistics, so it is told which index serves a query.
    pub fn indexed_by(&self, index: &str) -> String {
        match self.dialect {
            Dialect::Sqlite => format!("INDEXED BY {index}"),
            Dialect::Postgres => String::new(),
        }
    }

    pub async fn fetch<T>(
        self,
        pool: &AnyPool,
        text: String,
        read: impl Fn(&dyn Row) -> anyhow::Result<T>,
    ) -> anyhow::Result<Vec<T>> {
        self.rows(pool, text).await?.iter().map(|row| read(row)).collect()
    }

    /// The same, and quicker from some dozens of rows on.
    pub async fn fetch_many<T: Send>(
        self,
        pool: &AnyPool,
        text: String,
        read: impl Fn(&dyn Row) -> anyhow::Result<T> + Sync,
    ) -> anyhow::Result<Vec<T>> {
        let add = |part: &mut Vec<T>, row: &dyn Row| read(row).map(|one| part.push(one));
        Ok(joined(self.fetch_parts(pool, text, add).await?))
    }

    /// Adds each row to a part of the answer as it is read. The parts come in the rows' order.
    pub async fn fetch_parts<Part: Default + Send>(
        self,
        pool: &AnyPool,
        text: String,
        add: impl Fn(&mut Part, &dyn Row) -> anyhow::Result<()> + Sync,
    ) -> anyhow::Result<Vec<Part>> {
        let mut connection = pool.acquire().await?;
        if self.dialect == Dialect::Sqlite {
            let statement = connection.prepare(AssertSqlSafe(text.as_str()).into_sql_str()).await?;
            let columns: Vec<&str> = statement.columns().iter().map(Column::name).collect();
            match self.clone().rows(&mut *connection, packed::pack(&text, &columns)).await {
                Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(OVER_A_GIGABYTE) => {}
                rows => {
                    return packed::unpack(rows?.first().ok_or(sqlx::Error::RowNotFound)?.try_get(0)?, &columns, add);
                }
            }
        }
        let rows = self.rows(&mut *connection, text).await?;
        let mut whole = Part::default();
        rows.iter().try_for_each(|row| add(&mut whole, row))?;
        Ok(vec![whole])
    }

    fn rows<'e>(
        self,
        executor: impl Executor<'e, Database = Any> + 'e,
        text: String,
    ) -> BoxFuture<'e, sqlx::Result<Vec<AnyRow>>> {
        // Its text is seldom the same twice, so keeping it prepared would only push out those that are.
        let query = sqlx::query(AssertSqlSafe(text)).persistent(false);
        executor.fetch_all(self.texts.into_iter().fold(query, |query, text| query.bind(text)))
    }
}

pub(super) fn joined<T>(parts: Vec<Vec<T>>) -> Vec<T> {
    let mut whole = Vec::with_capacity(parts.iter().map(Vec::len).sum());
    parts.into_iter().for_each(|part| whole.extend(part));
    whole
}

pub(super) fn any(conditions: impl IntoIterator<Item = String>) -> String {
    format!("({})", conditions.into_iter().collect::<Vec<_>>().join(" OR "))
}

/// For our own names and numbers only.
pub(super) fn literals<T: ToString>(values: impl IntoIterator<Item = T>) -> String {
    let literal = |text: String| if text.parse::<i64>().is_ok() { text } else { format!("'{text}'") };
    format!("({})", values.into_iter().map(|value| literal(value.to_string())).collect::<Vec<_>>().join(", "))
}

/// One row more than the page holds, to learn whether another follows.
pub(super) fn limit(paging: Paging) -> String {
    format!("LIMIT {} OFFSET {}", i64::from(paging.limit) + 1, paging.offset)
}

pub(super) fn ms(time: Timestamp) -> i64 {
    time.as_millisecond()
}
