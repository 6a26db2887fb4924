//! `planwatch notify`.

use std::process::ExitCode;

use jiff::Timestamp;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::Global;
use super::output::{self, Format};
use crate::app::alerts;
use crate::app::lease::Lease;
use crate::domain::alert::{DeliveryFilter, DeliveryState};
use crate::domain::time::local_time;
use crate::notify::Answer;
use crate::render::text::{Cell, table};
use crate::render::words;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  planwatch notify test ops             Send a marked sample to the channel ops
  planwatch notify list --state refused
  planwatch notify retry ops            Send again what ops refused")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Send a marked sample, and report the answer
    #[command(after_help = "Example:\n  planwatch notify test ops")]
    Test { channel: String },
    /// Send again the messages that were refused, or whose retries ran out
    #[command(after_help = "Examples:\n  planwatch notify retry\n  planwatch notify retry ops")]
    Retry {
        /// Only this channel's
        channel: Option<String>,
        /// Only the message with this id
        #[arg(long, value_name = "ID")]
        message: Option<String>,
    },
    /// List messages, newest first
    #[command(after_help = "Example:\n  planwatch notify list ops --state refused")]
    List {
        /// Only this channel's
        channel: Option<String>,
        /// pending, delivered, refused or expired
        #[arg(long)]
        state: Option<DeliveryState>,
        #[arg(long, default_value_t = 50)]
        limit: u32,
    },
}

pub async fn run(Args { command, format }: Args, global: &Global) -> anyhow::Result<ExitCode> {
    match command {
        Command::Test { channel } => test(global, &channel, format).await,
        Command::Retry { channel, message } => retry(global, channel.as_deref(), message.as_deref(), format).await,
        Command::List { channel, state, limit } => {
            list(global, &DeliveryFilter { channel, state, workspace: None }, limit, format).await
        }
    }
}

async fn test(global: &Global, channel: &str, format: Format) -> anyhow::Result<ExitCode> {
    let config = global.load_config()?;
    let (delivered, answer) =
        match alerts::test_channel(&config, alerts::channel(&config, channel)?, Timestamp::now()).await? {
            Answer::Accepted(answer) => (true, answer),
            Answer::Later { error, .. } | Answer::Refused(error) => (false, error),
        };
    match format {
        Format::Json => output::print_json(&json!({"channel": channel, "delivered": delivered, "answer": answer}))?,
        Format::Text if delivered => output::print(&format!("{channel} accepted the test message: {answer}\n"))?,
        Format::Text => {}
    }
    anyhow::ensure!(delivered, "{channel} did not take the test message ({answer}); check [channels.{channel}]");
    Ok(ExitCode::SUCCESS)
}

async fn retry(
    global: &Global,
    channel: Option<&str>,
    message: Option<&str>,
    format: Format,
) -> anyhow::Result<ExitCode> {
    let app = global.open().await?;
    channel.map(|name| alerts::channel(&app.config(), name).map(drop)).transpose()?;
    let requeued = alerts::retry(&app, channel, message, Timestamp::now()).await?;
    if let (Some(id), 0) = (message, requeued) {
        anyhow::bail!("no refused or expired message has the id {id:?}; `planwatch notify list` shows them");
    }
    let (lease, renewal) = Lease::take(app.clone(), CancellationToken::new()).await?;
    let delivered = alerts::deliver_queued(&app, &lease.holder.id).await;
    renewal.give_up().await?;
    delivered?;
    let mut statuses = alerts::channel_status(&app).await?;
    statuses.retain(|status| channel.is_none_or(|only| only == status.name));
    match format {
        Format::Json => output::print_json(&json!({"retried": requeued, "channels": statuses}))?,
        Format::Text => {
            output::print(&format!("Tried {} again.\n", words::count(usize::try_from(requeued)?, "message")))?
        }
    }
    let problems: Vec<String> = statuses.iter().filter_map(|status| status.problem()).collect();
    anyhow::ensure!(problems.is_empty(), "{}", problems.join("\n"));
    Ok(ExitCode::SUCCESS)
}

async fn list(global: &Global, filter: &DeliveryFilter, limit: u32, format: Format) -> anyhow::Result<ExitCode> {
    let app = global.open().await?;
    let config = app.config();
    filter.channel.as_ref().map(|name| alerts::channel(&config, name)).transpose()?;
    let deliveries = alerts::deliveries(&app, filter, limit, 0).await?;
    let rows = deliveries.iter().map(|one| {
        let result =
            one.error.as_ref().map_or_else(|| one.state.to_string(), |error| format!("{}: {error}", one.state));
        let made = local_time(one.created_at, &config.timezone);
        [&one.id, &made, &one.channel, &result, &one.summary].map(Cell::plain).into()
    });
    match format {
        Format::Json => output::print_json(&json!({"deliveries": deliveries}))?,
        Format::Text if deliveries.is_empty() => output::print("No messages.\n")?,
        Format::Text => output::print(&table(&["id", "made", "channel", "state", "message"], rows))?,
    }
    Ok(ExitCode::SUCCESS)
}
