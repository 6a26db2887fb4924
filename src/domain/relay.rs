//! When a plan may go through the relay, which must never give a different answer.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::finding::Finding;
use super::run::{Route, Toolchain};

const ORDINARY_EVERY: SignedDuration = SignedDuration::from_hours(7 * 24);
/// One disagreement can be the cloud changing between the two plans.
const DISAGREEMENTS_ALLOWED: u32 = 2;

/// A workspace's last ordinary plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastOrdinary {
    at: Timestamp,
    toolchain: Toolchain,
    /// In a row, with this toolchain.
    disagreements: u32,
}

impl LastOrdinary {
    /// After an ordinary plan; `agreed` is set when it checked a relayed one.
    pub fn after(before: Option<&Self>, at: Timestamp, toolchain: &Toolchain, agreed: Option<bool>) -> Self {
        let so_far = before.filter(|before| before.toolchain == *toolchain).map_or(0, |before| before.disagreements);
        let disagreements = match agreed {
            Some(true) => 0,
            Some(false) => so_far + 1,
            None => so_far,
        };
        Self { at, toolchain: toolchain.clone(), disagreements }
    }
}

/// [`Route::Relay`], or the reason for an ordinary plan.
pub fn route(last: Option<&LastOrdinary>, toolchain: &Toolchain, now: Timestamp) -> Route {
    match last {
        None => Route::FirstRun,
        Some(last) if last.toolchain != *toolchain => Route::ToolchainChanged,
        Some(last) if last.disagreements > DISAGREEMENTS_ALLOWED => Route::Disagreed,
        Some(last) if now.duration_since(last.at).abs() >= ORDINARY_EVERY => Route::Weekly,
        Some(_) => Route::Relay,
    }
}

/// Values are left out, since some move between any two plans.
pub fn agree(relayed: &[Finding], ordinary: &[Finding]) -> bool {
    relayed.len() == ordinary.len()
        && relayed.iter().zip(ordinary).all(|(a, b)| a.rank() == b.rank() && a.paths == b.paths && a.order == b.order)
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::UNIX_EPOCH;

    fn toolchain(version: &str) -> Toolchain {
        Toolchain { version: Some(version.to_owned()), ..Toolchain::default() }
    }

    #[test]
    fn the_first_run_an_upgrade_and_one_run_a_week_are_ordinary() {
        let last = LastOrdinary::after(None, START, &toolchain("1"), None);
        assert_eq!(route(None, &toolchain("1"), START), Route::FirstRun);
        assert_eq!(route(Some(&last), &toolchain("2"), START), Route::ToolchainChanged);
        assert_eq!(route(Some(&last), &toolchain("1"), START + ORDINARY_EVERY / 2), Route::Relay);
        assert_eq!(route(Some(&last), &toolchain("1"), START + ORDINARY_EVERY), Route::Weekly);
    }

    #[test]
    fn a_workspace_that_keeps_disagreeing_stays_ordinary_until_an_upgrade() {
        let after = |checks: &[Option<bool>]| {
            checks.iter().fold(None, |before, agreed| {
                Some(LastOrdinary::after(before.as_ref(), START, &toolchain("1"), *agreed))
            })
        };
        let (yes, no) = (Some(true), Some(false));
        assert_eq!(route(after(&[no, no, yes, no]).as_ref(), &toolchain("1"), START), Route::Relay);
        let given_up = after(&[no, no, no, None]);
        assert_eq!(route(given_up.as_ref(), &toolchain("1"), START), Route::Disagreed);
        let upgraded = LastOrdinary::after(given_up.as_ref(), START, &toolchain("2"), None);
        assert_eq!(route(Some(&upgraded), &toolchain("2"), START), Route::Relay);
    }
}
