//! The queue of news, the messages made of it, and who has heard or acknowledged what.

mod acknowledgements;
mod channels;
mod ledgers;
mod messages;
mod notices;
mod pulse;

use sqlx::any::AnyRow;

use super::Store;
use super::batch::{Param, fetch};
pub use channels::{Backlog, Claim};
pub use ledgers::Account;
pub use messages::Pending;
pub use pulse::Pulse;

impl Store {
    async fn select(
        &self,
        sql: impl Into<String>,
        values: impl IntoIterator<Item = Param>,
    ) -> anyhow::Result<Vec<AnyRow>> {
        Ok(fetch(&mut *self.reader.acquire().await?, sql, values).await?)
    }

    async fn write(
        &self,
        sql: impl Into<String>,
        values: impl IntoIterator<Item = Param>,
    ) -> anyhow::Result<Vec<AnyRow>> {
        Ok(fetch(&mut *self.writer.acquire().await?, sql, values).await?)
    }
}
