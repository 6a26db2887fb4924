//! The processes that hold work, each under one lease on the database's clock.

use std::time::Duration;

use super::Store;
use super::batch::{fetch, params};
use super::columns::get;
use crate::domain::digest::Digest;

pub struct Holder {
    pub id: String,
    /// Names the `data_dir` that it works in.
    pub home: String,
    pub key: Digest,
}

impl Store {
    pub async fn add_holder(&self, holder: &Holder, lease: Duration) -> anyhow::Result<()> {
        let sql = format!(
            "INSERT INTO holders (id, home, key_fingerprint, expires_at) VALUES ($1, $2, $3, {} + $4) \
             ON CONFLICT (id) DO NOTHING",
            self.dialect.now()
        );
        let values = params![&*holder.id, &*holder.home, holder.key.0.cast_signed(), i64::try_from(lease.as_millis())?];
        fetch(&mut *self.writer.acquire().await?, sql, values).await?;
        Ok(())
    }

    /// False when the lease was lost, and with it every claim.
    pub async fn renew_holder(&self, id: &str, lease: Duration) -> anyhow::Result<bool> {
        let sql = format!("UPDATE holders SET expires_at = {} + $2 WHERE id = $1 RETURNING id", self.dialect.now());
        let values = params![id, i64::try_from(lease.as_millis())?];
        Ok(!fetch(&mut *self.writer.acquire().await?, sql, values).await?.is_empty())
    }

    /// Each holder, and whether its lease has run out.
    pub async fn holders(&self) -> anyhow::Result<Vec<(Holder, bool)>> {
        let sql =
            format!("SELECT id, home, key_fingerprint, expires_at - {} AS remaining FROM holders", self.dialect.now());
        let rows = fetch(&mut *self.reader.acquire().await?, sql, []).await?;
        let holder = |row| {
            let key = Digest(get::<i64>(row, "key_fingerprint")?.cast_unsigned());
            Ok((Holder { id: get(row, "id")?, home: get(row, "home")?, key }, get::<i64>(row, "remaining")? < 0))
        };
        rows.iter().map(holder).collect()
    }

    /// Frees all that it claimed. Its runs are recorded as interrupted, and are due again at once.
    pub async fn remove_holder(&self, id: &str, now: jiff::Timestamp) -> anyhow::Result<()> {
        let mut tx = self.begin().await?;
        // Claims wait on this row, so none can slip in between the statements below.
        tx.fetch(format!("SELECT id FROM holders WHERE id = $1{}", self.dialect.for_update()), params![id]).await?;
        let sql = "UPDATE workspaces SET holder = NULL WHERE holder = $1 RETURNING name, running_run";
        for row in tx.fetch(sql, params![id]).await? {
            tx.interrupt_run(&get::<String>(&row, "name")?, get(&row, "running_run")?, now).await?;
        }
        tx.fetch("DELETE FROM holders WHERE id = $1", params![id]).await?;
        tx.commit().await
    }
}
