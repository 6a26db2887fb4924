//! Reads a plan that somebody else made: JSON or a saved plan, from a file or stdin.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, bail};

use crate::analyze::{Options, analyze};
use crate::domain::analysis::Analysis;

/// A saved plan is a zip archive.
const SAVED_PLAN: &[u8] = b"PK\x03\x04";

/// `plan` may be `-`. A saved plan is shown in `module_dir`; without one, beside the plan or in the current folder.
pub fn read_plan(plan: &Path, module_dir: Option<&Path>, options: &Options) -> anyhow::Result<Analysis> {
    let file = (plan != Path::new("-")).then_some(plan);
    let name = || file.map_or("the plan on stdin".into(), Path::to_string_lossy).into_owned();
    read(file, module_dir, options).with_context(|| format!("cannot use {}", name()))
}

fn read(file: Option<&Path>, module_dir: Option<&Path>, options: &Options) -> anyhow::Result<Analysis> {
    let mut input: Box<dyn Read + Send> = match file {
        Some(path) => Box::new(File::open(path)?),
        None => Box::new(io::stdin()),
    };
    let mut start = Vec::new();
    input.by_ref().take(SAVED_PLAN.len() as u64).read_to_end(&mut start)?;
    let mut input = start.as_slice().chain(input);
    if start != SAVED_PLAN {
        return Ok(analyze(input, options)?);
    }
    let beside = file.and_then(Path::parent).filter(|folder| folder.join(".terraform").is_dir());
    let folder = module_dir.or(beside).filter(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    if let Some(path) = file.filter(|path| path.is_file()) {
        return show(&std::path::absolute(path)?, folder, options);
    }
    // The engine cannot read a pipe. The copy is private, and removed when dropped.
    let mut copy = tempfile::NamedTempFile::new()?;
    io::copy(&mut input, &mut copy)?;
    show(copy.path(), folder, options)
}

/// Each engine refuses the other's plans, so both are asked. Their errors can quote secrets, and are not read.
fn show(plan: &Path, folder: &Path, options: &Options) -> anyhow::Result<Analysis> {
    let mut refused = Vec::new();
    for engine in ["terraform", "tofu"] {
        let mut command = Command::new(engine);
        command.args(["show", "-json"]).arg(plan).current_dir(folder).env("CHECKPOINT_DISABLE", "1");
        command.env_remove("TF_CLI_ARGS").env_remove("TF_CLI_ARGS_show");
        let mut child = match command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            spawned => spawned.with_context(|| format!("cannot run {engine}"))?,
        };
        let analysis = analyze(child.stdout.take().expect("stdout is piped"), options);
        // No code means that it died of the pipe that we closed, on finding something wrong with the plan.
        match child.wait()?.code() {
            Some(0) | None => return Ok(analysis?),
            Some(_) => refused.push(engine),
        }
    }
    if refused.is_empty() {
        bail!("it is a saved plan, and neither terraform nor tofu is on PATH. Pass the output of `show -json` instead");
    }
    bail!(
        "it is a saved plan that {} could not show in {}. That needs the engine version that made it, in the \
         initialised root module. Run planwatch there, or pass the output of `show -json` instead",
        refused.join(" and "),
        std::path::absolute(folder)?.display()
    )
}
