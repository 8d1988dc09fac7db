"""Who may talk to `--serve`."""

import hmac
import os
import re
from pathlib import Path

from aiohttp import web

from fastfruit.errors import InputError
from fastfruit.formats.documents import read_text
from fastfruit.outputs.web.server import Refusal, host_of, is_literal

TOKEN_VARIABLE = "FASTFRUIT_TOKEN"
MAKE_TOKEN = "make one with: openssl rand -hex 16"


def read_token(path: Path | None) -> str:
    """From the file, or else from the environment. Empty if there is none."""
    text = read_text(path, "token file", max_bytes=1_000_000) if path else os.environ.get(TOKEN_VARIABLE, "")
    if (path or text) and not re.fullmatch(r"[!-~]{16,1000}", text.strip()):
        raise InputError(
            f"{path or TOKEN_VARIABLE}: a token is 16 to 1000 ASCII characters, without spaces; {MAKE_TOKEN}"
        )
    return text.strip()


def admit(request: web.Request, token: str) -> None:
    """We serve no page, so every page is of another origin. A browser names it, and a page cannot prevent that."""
    headers, host = request.headers, host_of(request)
    # Some WebSocket libraries give the server's own address as their origin.
    own_origins = (None, f"http://{headers['Host']}") if is_literal(host) else (None,)
    if headers.get("Origin") not in own_origins or headers.get("Sec-Fetch-Site", "none") != "none":
        raise Refusal(403, "web pages may not use this server; send no Origin header")
    if token:
        scheme, _, given = headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (given.isascii() and hmac.compare_digest(given.strip(), token)):
            raise Refusal(401, "the token is missing or wrong; send the header 'Authorization: Bearer TOKEN'")
    elif not is_literal(host):
        raise Refusal(421, "without a token, address this server as 127.0.0.1 or localhost")
    if request.method == "POST" and request.content_type != "application/json":  # a form cannot send this type
        raise Refusal(415, "send the header 'Content-Type: application/json'")
