//! The command that shows a finding's values on the reader's own machine, since we never do.

use std::borrow::Cow;
use std::path::Path;

use crate::config::{Config, Source, Workspace};
use crate::domain::finding::{Finding, Kind};
use crate::domain::run::Engine;
use crate::domain::tracked::StoredFinding;
use crate::render::text::terminal;

/// Lines for a POSIX shell. `None` for a workspace that is no longer configured.
pub fn values_command(config: &Config, finding: &StoredFinding, commit: Option<&str>) -> Option<String> {
    let workspace = config.workspaces.get(&finding.workspace)?;
    let checkout = commit.map(|commit| format!("git checkout {}", quote(commit)));
    let cd = |folder: &Path| Some(format!("cd {}", quote(&folder.to_string_lossy())));
    let (comment, steps) = match &workspace.source {
        Some(Source::Folder(folder)) => (
            commit.map(|commit| format!("# planned as the folder stood, at commit {commit}")),
            [cd(&folder.path), None],
        ),
        Some(Source::Git(git)) => {
            let cd = cd(&git.path).filter(|_| !git.path.as_os_str().is_empty());
            (Some(format!("# in a clone of {}", git.remote.url)), [checkout, cd])
        }
        None => (Some("# in the root module that the uploaded plan came from".to_owned()), [checkout, None]),
    };
    let needs = workspace.variables.keys().map(|name| format!("TF_VAR_{name}")).chain(workspace.env.keys().cloned());
    let needs = needs.chain(workspace.backend_config.keys().map(|key| format!("-backend-config={key}=…")));
    let needs = Some(needs.collect::<Vec<_>>().join(", ")).filter(|needs| !needs.is_empty());
    let steps: Vec<String> = steps.into_iter().flatten().chain(init_and_plan(workspace, &finding.finding)).collect();
    let lines = [comment, needs.map(|needs| format!("# it also needs {needs}")), Some(steps.join(" && "))];
    Some(lines.iter().flatten().map(|line| terminal(line)).collect::<Vec<_>>().join("\n"))
}

fn init_and_plan(workspace: &Workspace, finding: &Finding) -> [String; 2] {
    let engine = workspace.engine.unwrap_or(Engine::Terraform);
    let files = |flag: &str, files: &[std::path::PathBuf]| -> String {
        files.iter().map(|file| format!(" {flag}={}", quote(&file.to_string_lossy()))).collect()
    };
    let selected =
        workspace.workspace.as_ref().map(|name| format!("TF_WORKSPACE={} ", quote(name))).unwrap_or_default();
    // An ordinary plan prints only the drift that bears on a planned change.
    let mode = if finding.kind == Kind::Drift { " -refresh-only" } else { "" };
    [
        format!("{engine} init{}", files("-backend-config", &workspace.backend_config_files)),
        format!("{selected}{engine} plan -lock=false{mode}{}", files("-var-file", &workspace.var_files)),
    ]
}

fn quote(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or_default()
}
