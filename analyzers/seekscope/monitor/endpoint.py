# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The HTTP endpoint that Prometheus scrapes."""

import contextlib
import dataclasses
import ipaddress
import re
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, start_http_server

from seekscope.base.errors import SeekscopeError

_ADDRESS = re.compile(r"(?:(?:\[([0-9A-Za-z:.%]+)\]|([\w.-]*)):)?(\d{1,5})", re.ASCII)
_LOOPBACK = "127.0.0.1"


@dataclasses.dataclass(frozen=True)
class Endpoint:
    """A running server. It shows what is registered with `registry`."""

    url: str
    loopback: bool
    registry: CollectorRegistry


@contextlib.contextmanager
def listening(address: str) -> Iterator[Endpoint]:
    """Serve at "HOST:PORT", or at "PORT" on loopback. Port 0 takes any that is free."""
    match = _ADDRESS.fullmatch(address.strip())
    if not match or int(match[3]) > 65535:
        raise SeekscopeError(
            f"{address!r} is not an address to listen on",
            "Write it like 9853, 127.0.0.1:9853 or [::1]:9853.",
        )
    registry = CollectorRegistry()
    try:
        server, _ = start_http_server(int(match[3]), match[1] or match[2] or _LOOPBACK, registry)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise SeekscopeError(
            f"cannot listen on {address}: {reason}", "Choose another address with --listen."
        ) from error
    try:
        host, port = str(server.server_address[0]), server.server_address[1]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}/metrics"
        yield Endpoint(url, ipaddress.ip_address(host).is_loopback, registry)
    finally:
        server.shutdown()
        server.server_close()
