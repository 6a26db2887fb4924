//! Acknowledges a finding, and takes that back.

use jiff::Timestamp;

use super::queue::tell;
use crate::app::App;
use crate::app::history::{QueryError, find_finding};
use crate::domain::acknowledgement::Acknowledgement;
use crate::domain::alert::{Happening, Silence, Verdict};
use crate::domain::tracked::StoredFinding;
use crate::store::Tx;

const LONGEST_REASON: usize = 2000;

#[derive(Debug, thiserror::Error)]
pub enum AckError {
    #[error("{0}")]
    NotFound(String),
    #[error("finding {0} is resolved, so there is nothing to silence")]
    NotOpen(String),
    #[error("finding {0} is not acknowledged; `planwatch ack --list` shows those that are")]
    NotAcknowledged(String),
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

/// Silences a finding until it changes or `until`. One that only waited for someone's word is resolved instead.
pub async fn acknowledge(
    app: &App,
    id: &str,
    by: &str,
    reason: &str,
    until: Option<Timestamp>,
    now: Timestamp,
) -> Result<StoredFinding, AckError> {
    let ack = Acknowledgement { by: checked("name", by)?, reason: checked("reason", reason)?, at: now, until };
    if until.is_some_and(|until| until <= now) {
        return Err(AckError::Invalid("the acknowledgement would end in the past; give a time to come".to_owned()));
    }
    let (mut tx, mut finding) = begin(app, id, now).await?;
    let id = &finding.id;
    tx.add_acknowledgement(id, &ack).await?;
    let detail = Some(format!("{}: {}", ack.by, ack.reason));
    let silence = Silence { finding: id.clone(), event: Happening::Open, verdict: Verdict::Acknowledged, detail };
    tx.record_silences(&[silence], now).await?;
    let closed = tx.close_if_held(id, now).await?;
    let account = tx.account(&finding.workspace).await?;
    tell(&mut tx, &app.config(), &finding.workspace, account, now, |teller| match &closed {
        Some(event) => teller.closed(event),
        None => teller.ledger.acknowledge(id, until),
    })
    .await?;
    tx.commit().await?;
    app.news_queued.notify_one();
    finding.acknowledged = Some(ack);
    Ok(closed.map_or(finding, |event| event.finding))
}

pub async fn undo_acknowledgement(app: &App, id: &str, now: Timestamp) -> Result<StoredFinding, AckError> {
    let (mut tx, mut finding) = begin(app, id, now).await?;
    let (id, workspace) = (&finding.id, &finding.workspace);
    finding.acknowledged.take().ok_or_else(|| AckError::NotAcknowledged(id.clone()))?;
    tx.end_acknowledgement(id, now).await?;
    let account = tx.account(workspace).await?;
    tell(&mut tx, &app.config(), workspace, account, now, |teller| teller.ledger.undo_acknowledgement(id, now)).await?;
    tx.commit().await?;
    Ok(finding)
}

/// Open findings with an acknowledgement in force, the newest acknowledgement first.
pub async fn acknowledged(app: &App, now: Timestamp) -> anyhow::Result<Vec<StoredFinding>> {
    app.store.acknowledged_findings(now).await
}

fn checked(what: &str, text: &str) -> Result<String, AckError> {
    let problem = match text.trim() {
        // Alerts show the command with an ellipsis where the reason goes.
        "" | "…" => format!("an acknowledgement needs a {what}, for whoever reads it later"),
        text if text.chars().count() > LONGEST_REASON => format!("the {what} is over {LONGEST_REASON} characters"),
        text if text.contains('\0') => format!("the {what} has a NUL character"),
        text => return Ok(text.to_owned()),
    };
    Err(AckError::Invalid(problem))
}

async fn begin(app: &App, id: &str, now: Timestamp) -> Result<(Tx, StoredFinding), AckError> {
    let StoredFinding { id, workspace, .. } = match find_finding(app, id, now).await {
        Ok(found) => found.stored,
        Err(QueryError::NotFound(why)) => return Err(AckError::NotFound(why)),
        Err(QueryError::Invalid(why)) => return Err(AckError::Invalid(why)),
        Err(other) => return Err(AckError::Other(other.into())),
    };
    let mut tx = app.store.begin().await?;
    tx.lock_workspace(&workspace).await?;
    let finding = tx.open_finding(&id, now).await?.ok_or(AckError::NotOpen(id))?;
    Ok((tx, finding))
}
