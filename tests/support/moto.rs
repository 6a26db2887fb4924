//! A local AWS.

use std::net::TcpStream;
use std::process::Command;

use super::{Background, Project, free_port, tools, wait_until};

pub struct Moto {
    pub port: u16,
    server: Background,
}

impl Moto {
    /// Starts a server and points every command of `project` at it.
    pub fn start(project: &mut Project) -> Self {
        let port = free_port();
        let mut command = project.command(tools::find("moto_server"));
        let server = Background::start(command.args(["-H", "127.0.0.1", "-p", &port.to_string()]));
        wait_until("moto listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let endpoint = format!("http://127.0.0.1:{port}");
        let env = [
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_DEFAULT_REGION", "us-east-1"),
            ("AWS_ENDPOINT_URL", &endpoint),
        ];
        project.env.extend(env.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Self { port, server }
    }

    /// A change made by hand: Python statements, with `boto3` imported. Gives what they print.
    #[track_caller]
    pub fn by_hand(&self, project: &Project, statements: &str) -> String {
        project.run_in("", "python3", &["-c", &format!("import boto3\n{statements}")]).stdout.trim().to_owned()
    }
}
