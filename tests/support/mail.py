"""An SMTP server on a loopback port that keeps what it accepts, and refuses mailboxes at `REFUSED_DOMAIN`."""

import socketserver
import threading
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import Message
from typing import Any

import pytest

from studyvault.settings.mail import parse_mailer_url

REFUSED_DOMAIN = "refused.example.org"


class _SmtpHandler(socketserver.StreamRequestHandler):
    server: SmtpServer

    def handle(self) -> None:
        self.wfile.write(b"220 localhost\r\n")
        for line in self.rfile:
            command, reply = line[:4].upper(), b"250 OK\r\n"
            if command == b"RCPT" and REFUSED_DOMAIN.encode() in line:
                self.server.refusal_count += 1
                reply = b"550 No such mailbox\r\n"
            elif command == b"DATA":
                self.wfile.write(b"354 Continue\r\n")
                content = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.messages.append(message_from_bytes(content, policy=policy.default))
            elif command == b"QUIT":
                reply = b"221 Closing\r\n"
            self.wfile.write(reply)


class SmtpServer(socketserver.TCPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _SmtpHandler)
        self.messages: list[Message] = []
        self.refusal_count = 0


@pytest.fixture
def smtp_server(settings: Any) -> Iterator[SmtpServer]:
    with SmtpServer() as server:
        settings.MAILERS = {"default": parse_mailer_url(f"smtp://127.0.0.1:{server.server_address[1]}")}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
