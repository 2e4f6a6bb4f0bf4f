"""`serve`: listen, load, and answer until stopped."""

import os
import socket
from contextlib import suppress
from ipaddress import ip_address

import uvicorn

from wordvec.errors import UserError
from wordvec.search.searcher import Searcher
from wordvec.serving.app import make_app
from wordvec.serving.following import Follower, describe
from wordvec.serving.settings import TOKEN_VARIABLE, ServeSettings
from wordvec.shown import say

_SECONDS_TO_FINISH = 10


def serve(vectors: str, settings: ServeSettings) -> None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    with _listener(settings, has_token=token is not None) as listener:
        follower = Follower(Searcher(vectors))
        address, port = listener.getsockname()[:2]
        host = f"[{address}]" if ":" in address else address
        hosts = [host, "localhost", "127.0.0.1", "[::1]"]
        app = make_app(follower, token=token, hosts=hosts, link_prefix=settings.link_prefix)
        config = uvicorn.Config(
            app,
            log_level="warning",  # an access log would hold every query
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        say(f"serve: {describe(follower.searcher)}, at http://{host}:{port}/")
        with follower.following(), suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listener(settings: ServeSettings, *, has_token: bool) -> socket.socket:
    host, port = settings.host, settings.port
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda choice: choice[0])  # IPv4 first
        if not has_token and not ip_address(address[0]).is_loopback:
            raise UserError(
                f"other machines can reach {host}, so the service needs a token. Set "
                f"{TOKEN_VARIABLE} to a secret, such as the output of `openssl rand -hex 32`."
            )
        listener = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"cannot listen on {host}, port {port} ({error}); choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    return listener
