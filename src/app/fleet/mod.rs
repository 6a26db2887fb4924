//! Keeps the list of workspaces in step with their repositories, and finds what would stop one from running.

mod discovery;
mod problems;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::App;
pub use discovery::survey;
pub use problems::{problems, shared_problems, verify, verify_workspace};

/// Fetches each repository once and runs `[[discover]]`, leaving the result in the app's configuration.
/// Gives false when some discovery failed, so that a missing workspace proves nothing.
pub async fn refresh(app: &App) -> bool {
    loop {
        let config = app.config();
        let survey = survey(&config, &app.sources).await;
        // A reload meanwhile must not be undone.
        if !Arc::ptr_eq(&config, &app.config()) {
            continue;
        }
        survey.unfetched.iter().chain(&survey.unsearched).for_each(|problem| tracing::warn!("{problem}"));
        if !config.discover.is_empty() {
            app.set_config(crate::config::Config { workspaces: survey.workspaces, ..(*config).clone() });
        }
        return survey.unsearched.is_empty();
    }
}

/// The git workspaces that a commit has touched since the one that each last planned.
pub async fn touched(app: &App, planned: &BTreeMap<String, String>) -> Vec<String> {
    let config = app.config();
    let enabled = config.workspaces.values().filter(|workspace| workspace.enabled);
    app.sources.touched(enabled.filter_map(|one| Some((&**one, planned.get(&one.name)?.as_str()))).collect()).await
}
