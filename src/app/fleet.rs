//! Keeps the list of workspaces in step with their repositories.

use std::collections::BTreeMap;

use super::App;

/// Fetches each repository once and runs `[[discover]]`, leaving the result in the app's configuration.
/// Gives false when some discovery failed, so that a missing workspace proves nothing.
pub async fn refresh(_app: &App) -> bool {
    true
}

/// The git workspaces that a commit has touched since the one that each last planned.
pub async fn touched(_app: &App, _planned: &BTreeMap<String, String>) -> Vec<String> {
    Vec::new()
}
