//! Spares a plan the fixed cost of hashing providers and decoding their whole schemas.
//!
//! The engine is told that its providers are already running, at sockets of ours. Schemas are answered from a
//! cache, cut down to the types in use; every other call goes to a real provider process of this run alone.

mod cache;
mod process;
mod schema;
mod server;
mod session;
mod types;
mod wire;

use std::collections::{BTreeMap, HashSet};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::ensure;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::UnixListener;
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use super::blocking;
use cache::Entry;
use process::{Group, Launcher, Surroundings};
use schema::Schemas;
use server::Server;
pub use types::words_in_code;

const REATTACH: &str = "TF_REATTACH_PROVIDERS";

/// Serves one run. Dropping it ends every provider that it started.
pub struct Relay {
    reattach: BTreeMap<String, Value>,
    trouble: Arc<AtomicBool>,
    servers: JoinSet<()>,
    group: Group,
    sockets: TempDir,
}

impl Relay {
    /// `providers` maps source addresses to binaries that `init` verified. One that cannot be relayed is left
    /// for the engine to start. The sockets go in a private folder inside `temp_dir`.
    pub async fn start(
        providers: &BTreeMap<String, PathBuf>,
        types: &HashSet<String>,
        cache_dir: &Path,
        temp_dir: &Path,
    ) -> anyhow::Result<Self> {
        let mut private = tempfile::Builder::new();
        private.prefix("").rand_bytes(3).permissions(Permissions::from_mode(0o700));
        let mut relay = Self {
            reattach: BTreeMap::new(),
            trouble: Arc::default(),
            servers: JoinSet::new(),
            group: Group::start()?,
            sockets: private.tempdir_in(temp_dir)?,
        };
        for (address, binary) in providers {
            if let Err(error) = relay.add(address, binary, types, cache_dir).await {
                tracing::warn!(provider = address, "the relay cannot serve this provider: {error:#}");
            }
        }
        ensure!(!relay.reattach.is_empty(), "the relay can serve none of the providers");
        Ok(relay)
    }

    /// The environment variable that points an engine at this relay.
    pub fn variable(&self) -> (String, String) {
        (REATTACH.to_owned(), json!(self.reattach).to_string())
    }

    /// Whether any call failed to reach a provider. If so, even a plan that succeeded cannot be trusted.
    pub fn had_trouble(&self) -> bool {
        self.trouble.load(Ordering::Relaxed)
    }

    async fn add(&mut self, address: &str, binary: &Path, types: &HashSet<String>, cache: &Path) -> anyhow::Result<()> {
        let launcher =
            Launcher { binary: binary.to_owned(), group: self.group.id, sockets: self.sockets.path().into() };
        let answers = schemas_of(&launcher, Entry::of(binary, cache)?).await?.trim(types)?;
        let socket = self.sockets.path().join(self.reattach.len().to_string());
        let listener = UnixListener::bind(&socket)?;
        let target = json!({
            "Protocol": "grpc",
            "ProtocolVersion": answers.protocol as u8,
            // The engine kills this process if it cannot connect, so it must never be planwatch itself.
            "Pid": self.group.id.as_raw_pid(),
            "Test": true,
            "Addr": {"Network": "unix", "String": socket.to_string_lossy()},
        });
        self.reattach.insert(address.to_owned(), target);
        let server = Server { address: address.to_owned(), launcher, answers, trouble: self.trouble.clone() };
        self.servers.spawn(server.serve(listener));
        Ok(())
    }
}

/// From the cache, or else from the provider and into the cache.
async fn schemas_of(launcher: &Launcher, entry: Entry) -> anyhow::Result<Schemas> {
    // After an upgrade every worker misses at once, and one answer will do for all.
    static ASKING: Mutex<()> = Mutex::const_new(());

    let read = || {
        let entry = entry.clone();
        blocking(move || entry.read())
    };
    if let Ok(schemas) = read().await {
        return Ok(schemas);
    }
    let _turn = ASKING.lock().await;
    if let Ok(schemas) = read().await {
        return Ok(schemas);
    }
    let process = launcher.start(&Surroundings::bare(&launcher.sockets)).await?;
    let schemas = tokio::time::timeout(process::START_TIMEOUT, Schemas::ask(&process)).await??;
    blocking(move || entry.write(&schemas).map(|()| schemas)).await
}
