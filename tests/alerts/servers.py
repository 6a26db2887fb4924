"""Serves `starttls` or `tls` mail, or `https`, on a loopback port, and logs what arrives in received.jsonl."""

import email
import email.policy
import json
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session


def log(entry: object) -> None:
    with open("received.jsonl", "a", encoding="utf-8") as file:
        file.write(json.dumps(entry) + "\n")


class Mailbox:
    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        mail = email.message_from_bytes(envelope.original_content or b"", policy=email.policy.default)
        parts = {part.get_content_type(): part.get_content() for part in mail.iter_parts()}
        log({"to": envelope.rcpt_tos, "headers": dict(mail.items()), **parts})
        return "250 OK"


def log_in(server: SMTP, session: Session, envelope: Envelope, mechanism: str, login: LoginPassword) -> AuthResult:
    return AuthResult(success=(login.login, login.password) == (b"planwatch", b"hunter2"), handled=False)


class Hook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        log(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        self.send_response(204)
        self.end_headers()


def main(mode: str, port: int) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.pem")
    if mode == "https":
        server = HTTPServer(("127.0.0.1", port), Hook)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.serve_forever()
    starttls = mode == "starttls"
    Controller(
        Mailbox(),
        hostname="127.0.0.1",
        port=port,
        ready_timeout=120,
        ssl_context=None if starttls else context,
        tls_context=context if starttls else None,
        require_starttls=starttls,
        authenticator=log_in,
        auth_required=True,
        auth_require_tls=starttls,
    ).start()
    threading.Event().wait()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
