//! Options that every command takes, and the set-up that follows from them.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anstream::{AutoStream, ColorChoice};
use tracing_subscriber::EnvFilter;

use crate::app::App;
use crate::config::Config;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The configuration file
    #[arg(long, short, global = true, value_name = "FILE", env = "PLANWATCH_CONFIG", default_value = "planwatch.toml")]
    pub config: PathBuf,
    /// How logs are written to stderr
    #[arg(long, global = true, value_enum, env = "PLANWATCH_LOG_FORMAT", default_value = "text", ignore_case = true)]
    log_format: LogFormat,
    /// How much is logged [default: info for serve, else warn]
    #[arg(long, global = true, value_name = "LEVEL", env = "PLANWATCH_LOG")]
    log: Option<tracing::Level>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Global {
    pub fn load_config(&self) -> anyhow::Result<Config> {
        Config::load(&self.config)
    }

    pub async fn open(&self) -> anyhow::Result<Arc<App>> {
        App::open(self.load_config()?).await
    }

    pub(super) fn block_on(
        &self,
        default_level: &str,
        command: impl Future<Output = anyhow::Result<ExitCode>>,
    ) -> anyhow::Result<ExitCode> {
        self.start_logging(default_level);
        let runtime = tokio::runtime::Runtime::new()?;
        let result = runtime.block_on(command);
        // A thread still blocked on stdin or a lock must not keep the process alive.
        runtime.shutdown_background();
        result
    }

    fn start_logging(&self, default_level: &str) {
        // Only our own logs: a library's can quote a channel's URL.
        let level = self.log.map_or(default_level, |level| level.as_str());
        let logs = tracing_subscriber::fmt()
            .with_env_filter(EnvFilter::new(format!("planwatch={level}")))
            .with_target(false)
            .with_writer(std::io::stderr);
        match self.log_format {
            LogFormat::Text => logs.with_ansi(AutoStream::choice(&std::io::stderr()) != ColorChoice::Never).init(),
            LogFormat::Json => logs.json().flatten_event(true).init(),
        }
    }
}
