//! The listener, and the limits on its connections.

use std::io::ErrorKind;
use std::sync::Arc;

use anyhow::anyhow;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::app::App;

pub struct Server {
    listener: TcpListener,
}

impl Server {
    /// Gives `None` when `[http]` is turned off.
    pub async fn bind(app: Arc<App>) -> anyhow::Result<Option<Self>> {
        let config = app.config();
        if !config.http.enabled {
            return Ok(None);
        }
        let address = config.http.listen;
        let listener = TcpListener::bind(address).await.map_err(|error| {
            let cause = if error.kind() == ErrorKind::AddrInUse {
                "the port is already in use".into()
            } else {
                error.to_string()
            };
            anyhow!(
                "cannot listen on {address}: {cause}; choose another with [http] listen, or set [http] enabled = false"
            )
        })?;
        Ok(Some(Self { listener }))
    }

    pub async fn serve(self, stop: CancellationToken) {
        stop.cancelled().await;
        drop(self.listener);
    }
}
