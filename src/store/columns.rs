//! Converts between our types and the two that both databases share: BIGINT and TEXT.

use std::str::FromStr;

use anyhow::Context;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use sqlx::any::AnyRow;

use crate::domain::finding::Severity;

/// One row of an answer, by its columns' names.
pub(super) trait Row {
    fn integer(&self, name: &str) -> anyhow::Result<Option<i64>>;
    fn text(&self, name: &str) -> anyhow::Result<Option<&str>>;
}

impl Row for AnyRow {
    fn integer(&self, name: &str) -> anyhow::Result<Option<i64>> {
        Ok(sqlx::Row::try_get(self, name)?)
    }

    fn text(&self, name: &str) -> anyhow::Result<Option<&str>> {
        Ok(sqlx::Row::try_get(self, name)?)
    }
}

pub(super) trait Column: Sized {
    fn read(row: &(impl Row + ?Sized), name: &str) -> anyhow::Result<Option<Self>>;
}

/// A column that cannot be null.
pub(super) fn get<T: Column>(row: &(impl Row + ?Sized), name: &str) -> anyhow::Result<T> {
    T::read(row, name)?.with_context(|| format!("the database has no value for {name}; run `planwatch db check`"))
}

pub(super) fn maybe<T: Column>(row: &(impl Row + ?Sized), name: &str) -> anyhow::Result<Option<T>> {
    T::read(row, name)
}

/// An enum, stored by name.
pub(super) struct Named<T>(pub T);

pub(super) struct Json<T>(pub T);

impl Column for i64 {
    fn read(row: &(impl Row + ?Sized), name: &str) -> anyhow::Result<Option<Self>> {
        row.integer(name)
    }
}

impl Column for String {
    fn read(row: &(impl Row + ?Sized), name: &str) -> anyhow::Result<Option<Self>> {
        Ok(row.text(name)?.map(str::to_owned))
    }
}

impl Column for u32 {
    fn read(row: &(impl Row + ?Sized), name: &str) -> anyhow::Result<Option<Self>> {
        Ok(i64::read(row, name)?.map(u32::try_from).transpose()?)
    }
}

impl Column for bool {
    fn read(row: &(impl Row + ?Sized), name: &str) -> anyhow::Result<Option<Self>> {
        Ok(i64::read(row, name)?.map(|flag| flag != 0))
    }
}

impl Column for Timestamp {
    fn read(row: &(impl Row + ?Sized), name: &str) -> anyhow::Result<Option<Self>> {
        Ok(i64::read(row, name)?.map(Timestamp::from_millisecond).transpose()?)
    }
}

impl Column for Severity {
    fn read(row: &(impl Row + ?Sized), name: &str) -> anyhow::Result<Option<Self>> {
        let known =
            |rank: u32| Severity::ALL.get(rank as usize).copied().context("the database has an unknown severity");
        u32::read(row, name)?.map(known).transpose()
    }
}

impl<T: FromStr<Err: std::error::Error + Send + Sync + 'static>> Column for Named<T> {
    fn read(row: &(impl Row + ?Sized), name: &str) -> anyhow::Result<Option<Self>> {
        Ok(row.text(name)?.map(str::parse).transpose()?.map(Self))
    }
}

impl<T: DeserializeOwned> Column for Json<T> {
    fn read(row: &(impl Row + ?Sized), name: &str) -> anyhow::Result<Option<Self>> {
        Ok(row.text(name)?.map(serde_json::from_str).transpose()?.map(Self))
    }
}
