use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::site;
use crate::site::{ADMIN, Site, gzip};
use crate::support::stand_in;

/// Sends the start of a request, and no more.
fn begin(site: &Site, start: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&site.address).unwrap();
    stream.set_read_timeout(Some(Duration::from_mins(3))).unwrap();
    stream.write_all(start.as_bytes()).unwrap();
    stream
}

fn until_closed(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

fn upload_head(length: usize) -> String {
    format!(
        "POST /api/v1/workspaces/ci/plans HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN}\r\n\
         Content-Length: {length}\r\nConnection: close\r\n\r\n"
    )
}

#[test]
fn a_plan_is_held_to_its_size_before_and_after_decompression() {
    let site = site("max_plan_mb = 1\n");
    let padded = |length: usize| {
        let mut plan = stand_in::plan(&[]).to_string().into_bytes();
        plan.resize(length, b' ');
        plan
    };
    let path = "/api/v1/workspaces/ci/plans";
    site.post(path, padded(1 << 20)).is(201);
    site.post(path, gzip(&padded(1 << 20))).is(201);
    site.post(path, gzip(&padded((1 << 20) + 1))).is(413).says("max_plan_mb");
    assert!(until_closed(begin(&site, &upload_head(2 << 20))).starts_with("HTTP/1.1 413"));
    assert_eq!(site.api("runs")["runs"].as_array().unwrap().len(), 2);
}

#[test]
fn clients_that_stall_are_dropped_and_hold_up_nobody() {
    let mut site = site("");
    let silent = begin(&site, "");
    let in_headers = begin(&site, "GET / HTTP/1.1\r\nHost: x\r\n");
    let form = "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 50";
    let in_body = begin(&site, &format!("POST /login HTTP/1.1\r\nHost: x\r\n{form}\r\n\r\ntoken="));
    let _in_upload = begin(&site, &(upload_head(5000) + "{"));
    site.upload("ci", &stand_in::plan(&[]));

    for stream in [silent, in_headers, in_body] {
        let answer = until_closed(stream);
        assert!(answer.is_empty() || answer.starts_with("HTTP/1.1 4"), "{answer}");
    }
    assert!(site.daemon.stop(rustix::process::Signal::TERM).success());
}
