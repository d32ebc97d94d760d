"""Who may talk to the server: only a page that was opened at its own address, token and all."""

import secrets
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from wsgiref.util import shift_path_info

from flask import Response

_REFUSAL = "Open the whole address that gumbelscan printed. It is new each time that the command is given.\n"


class Guard:
    """Serves `app` below /TOKEN/.

    The token keeps out the machine's other users. Host and Origin keep out other sites that are open in the browser,
    also if their name has been pointed at this machine.
    """

    def __init__(self, app: WSGIApplication, port: int) -> None:
        self._app, self._token = app, secrets.token_urlsafe(24)
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self.address = f"http://{self._hosts[0]}/{self._token}/"

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        host, token = environ.get("HTTP_HOST"), shift_path_info(environ) or ""
        is_own = host in self._hosts and environ.get("HTTP_ORIGIN") in (None, f"http://{host}")
        if is_own and secrets.compare_digest(token.encode(), self._token.encode()):
            return self._app(environ, start_response)
        return Response(_REFUSAL, 403, mimetype="text/plain")(environ, start_response)
