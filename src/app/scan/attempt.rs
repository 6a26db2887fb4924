//! Tries a run again, a bounded number of times, after a passing fault or somebody's apply.

use jiff::Timestamp;

use super::planning::{self, Planned};
use super::{Claim, failed};
use crate::app::lease::Lease;
use crate::app::record::Finished;
use crate::domain::failure::{Category, Failure, Step};
use crate::terraform::Stop;

const RETRIES: u32 = 2;

/// `None` when it was interrupted.
pub(super) async fn until_settled(lease: &Lease, claim: &Claim, show_errors: bool) -> Option<Finished> {
    let mut alone = false;
    let mut retries = 0;
    loop {
        let share = claim.cancel.run_until_cancelled(share(lease, alone)).await?;
        let Planned { finished, state_moved } = once(lease, claim, show_errors).await?;
        drop(share);
        let failure = finished.run.failure.as_ref();
        if retries == RETRIES || !(state_moved || failure.is_some_and(Failure::is_passing)) {
            return Some(finished);
        }
        retries += 1;
        alone |= failure.is_some_and(|failure| failure.category == Category::OutOfMemory);
        let why = failure.map_or("somebody is applying", |failure| failure.category.as_str());
        tracing::info!(workspace = claim.workspace.name, why, "trying again shortly");
        claim.cancel.run_until_cancelled(tokio::time::sleep(lease.app.config().retry_delay * retries)).await?;
    }
}

async fn share(lease: &Lease, alone: bool) -> impl Send {
    if alone { (None, Some(lease.machine.write().await)) } else { (Some(lease.machine.read().await), None) }
}

async fn once(lease: &Lease, claim: &Claim, show_errors: bool) -> Option<Planned> {
    let mut run = claim.run.clone();
    let planned = match lease.app.store.past(&run.workspace, Timestamp::now()).await {
        Ok(past) => planning::plan(lease, claim, &past, &mut run, show_errors).await,
        Err(error) => {
            tracing::warn!(workspace = run.workspace, "cannot read the history: {error:#}");
            let next_step = "See planwatch's log, and run `planwatch db check`.";
            Err(Failure::new(Category::Network, Step::Source, "the database did not answer", next_step).into())
        }
    };
    match planned {
        // An interrupted engine saves an errored plan, which says nothing about the workspace.
        _ if claim.cancel.is_cancelled() => None,
        Ok(planned) => Some(planned),
        Err(Stop::Failed(failure)) => Some(Planned { finished: failed(run, *failure), state_moved: false }),
        Err(Stop::Interrupted) => None,
    }
}
