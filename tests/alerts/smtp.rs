//! A real SMTP server, and a private CA.

use std::net::TcpStream;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::Value;

use crate::support::{Background, Project, free_port, tools, wait_until};

/// Writes `ca.pem`, and `server.pem` with the key and a certificate for localhost.
pub fn private_ca(project: &Project) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test CA");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["localhost".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    project.write("ca.pem", authority.pem());
    project.write("server.pem", key.serialize_pem() + &certificate.pem());
}

/// Starts `servers.py` in the given mode, and gives its port.
pub fn start(project: &Project, mode: &str) -> (Background, u16) {
    let port = free_port();
    let script = tools::checkout().join("tests/alerts/servers.py");
    let server = Background::start(project.command("python3").arg(script).args([mode, &port.to_string()]));
    wait_until("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    (server, port)
}

pub fn channel(port: u16, tls: &str) -> String {
    format!(
        "[channels.email]\ntype = 'email'\nhost = 'localhost'\nport = {port}\ntls = '{tls}'\nca_file = 'ca.pem'\n\
         username = 'planwatch'\npassword = 'hunter2'\nfrom = 'planwatch <pw@example.com>'\n\
         to = ['ops@example.com', 'dba@example.com']\n"
    )
}

/// What the server has received.
pub fn received(project: &Project) -> Vec<Value> {
    let lines = std::fs::read_to_string(project.path("received.jsonl")).unwrap_or_default();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
