//! A loopback proxy that makes each request late, as a real cloud's are.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;

pub struct SlowLink {
    pub url: String,
    _runtime: Runtime,
}

impl SlowLink {
    pub fn to(port: u16, delay: Duration) -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, port, delay));
            }
        });
        Self { url, _runtime: runtime }
    }
}

/// In HTTP/1.1, the client's first bytes after the server has spoken begin a request.
async fn carry(mut client: TcpStream, port: u16, delay: Duration) -> std::io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut up, mut down) = (Vec::new(), Vec::new());
    let mut answered = true;
    loop {
        let read = tokio::select! {
            read = client.read_buf(&mut up) => read?,
            read = server.read_buf(&mut down) => read?,
        };
        if read == 0 {
            return Ok(());
        }
        if answered && !up.is_empty() {
            tokio::time::sleep(delay).await;
        }
        answered = up.is_empty();
        server.write_all(&up).await?;
        client.write_all(&down).await?;
        up.clear();
        down.clear();
    }
}
