"""Listen, until the process is told to stop."""

from __future__ import annotations

import ipaddress
import signal
import socket
import sys
from contextlib import closing

import uvicorn

from gorpy.errors import ResourceError
from gorpy.gmql.server.database import open_database
from gorpy.gmql.server.routes import BASE, Service, application
from gorpy.gmql.server.rules import Options
from gorpy.storage.output import locked

SHUTDOWN_GRACE_SECONDS = 0.2  # for the requests that are under way when it stops


def serve(options: Options, host: str, port: int) -> None:
    """Run the server on this host and port until a signal stops it. It holds a lock on its folder meanwhile."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise ResourceError(f"Cannot listen on {host}, port {port}: {error}.", "Give another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply would wait 40 ms
    with (
        listener,
        open_database(options.root) as database,
        locked(f"the server's folder {options.root}", f"{options.root}/server", 1),
        closing((service := Service(database, options)).jobs),
    ):
        address, port = listener.getsockname()[:2]
        print(
            f"Serving http://{f'[{address}]' if ':' in address else address}:{port}{BASE}/", file=sys.stderr, flush=True
        )
        if not ipaddress.ip_address(address).is_loopback:
            print("Passwords and data cross the network in the clear. Put a proxy with TLS before it.", file=sys.stderr)
        settings = {"log_level": "warning", "lifespan": "off", "server_header": False, "ws": "none"}
        config = uvicorn.Config(application(service), timeout_graceful_shutdown=SHUTDOWN_GRACE_SECONDS, **settings)  # type: ignore[arg-type]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            # uvicorn stops in an orderly way only on SIGINT and SIGTERM.
            signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
        uvicorn.Server(config).run([listener])
