"""A webhook and a mail server on loopback, which keep what they are sent."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.smtp import SMTP


class Webhook:
    def __init__(self):
        self.received, self.status = [], 200
        self.on_post = lambda message: None
        self.takes = lambda message: True
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if (status := hook.status if hook.takes(message) else 413) == 200:
                    hook.received.append(message)
                hook.on_post(message)
                self.send_response(status)
                self.end_headers()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *arguments: None  # a sender may be killed
        self.url = f"json://127.0.0.1:{self._server.server_port}/s3cret-path"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def take(self):
        """The title and the text of each message since the last call."""
        taken, self.received = self.received, []
        return [f"{one['title']}\n{one['message']}" for one in taken]


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"


@asynccontextmanager
async def mail_server():
    mailbox = Mailbox()
    server = await asyncio.get_running_loop().create_server(lambda: SMTP(mailbox, hostname="test"), "127.0.0.1", 0)
    mailbox.url = f"mailto://127.0.0.1:{server.sockets[0].getsockname()[1]}?from=plant@example.org&to=ann@example.org"
    async with server:
        yield mailbox
