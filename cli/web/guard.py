"""What the server refuses before it reads a request.

Any page that the user has open can send requests to 127.0.0.1, or point its own name there.
"""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 4096
MAX_UPLOAD_BYTES = 2_000_000
UPLOAD_PATH = "/api/games"

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app = app
        endings = [f":{port}", ""] if port == 80 else [f":{port}"]
        self.hosts = [name + end for name in ("127.0.0.1", "localhost") for end in endings]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), scope["path"])
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self.app
        await app(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, path: str) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        if host not in self.hosts:
            return 403, f"the Host must be {' or '.join(self.hosts)}"
        if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return 403, "requests from another Origin are refused"
        # With a stated length, the HTTP server itself reads no further.
        if "transfer-encoding" in headers:
            return 411, "a request must state its Content-Length"
        limit = MAX_UPLOAD_BYTES if path == UPLOAD_PATH else MAX_REQUEST_BYTES
        if int(headers.get("content-length", 0)) > limit:
            return 413, f"this is too large: the limit is {limit:,} bytes"
        return None
