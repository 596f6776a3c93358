"""Serving the app on this machine alone, until it is interrupted."""

import logging
import secrets
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

from waitress.server import create_server

from fairmark.errors import FairmarkError
from fairmark.gradebook import open_gradebook
from fairmark.web.app import create_app


def serve(folder: Path, port: int) -> None:
    token = secrets.token_urlsafe(24)
    app = create_app(folder, token)
    publisher = app.extensions["fairmark"].publisher
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise FairmarkError(
            f"--port {port}: {error.strerror}. Choose another, or leave --port out."
        ) from None
    server = create_server(app, sockets=[listener], max_request_body_size=2**22)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    # A page takes turns with the threads that write reports and compare code.
    sys.setswitchinterval(0.0005)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # While one connection stays open, SQLite doesn't fold its log back after every request.
    with open_gradebook(folder), suppress(KeyboardInterrupt):
        publisher.soon()  # An earlier run may have been killed before it wrote the files.
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/")
        print("Open this address to mark. Whoever has it can change marks. Ctrl-C stops.")
        sys.stdout.flush()
        server.run()
    publisher.now()
    if publisher.failure:
        raise FairmarkError(publisher.failure)
