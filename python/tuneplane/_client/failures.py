"""Why a request did not get an answer from Trainplane, by the rules of ``src/client/call-failures.ts``."""

from __future__ import annotations

import re
import ssl

from tuneplane._client.errors import AccessDenied, Refused, ServerUnreachable, TrainplaneError

_OTHER_NAME = "Its certificate is for another name. Use that name, or ask its administrator for one with this name."
#: By OpenSSL's ``X509_V_ERR_`` numbers.
_CERTIFICATE_ADVICE = {
    9: "Its certificate is not valid yet. Check this machine's clock.",
    10: "Its certificate has expired. Ask its administrator to renew it, and check this machine's clock.",
    62: _OTHER_NAME,
    64: _OTHER_NAME,
}
_UNKNOWN_AUTHORITY = (
    "Its certificate is not trusted here. If it comes from a private CA, set NODE_EXTRA_CA_CERTS to that CA's PEM "
    "file, which serves both this client and tp."
)


def unreachable(url: str, why: object) -> TrainplaneError:
    insecure = f"There is no secure connection to {url}"
    if isinstance(why, ssl.SSLCertVerificationError):
        advice = _CERTIFICATE_ADVICE.get(why.verify_code, _UNKNOWN_AUTHORITY)
        return TrainplaneError("failed", f"{insecure} ({why.verify_message}). {advice}")
    if isinstance(why, ssl.SSLError) and why.reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
        advice = "That port does not speak TLS. Write http://, or use the port of the TLS proxy."
        return TrainplaneError("failed", f"{insecure} ({why.reason}). {advice}")
    # A port that expects TLS may simply hang up on anything else.
    may_want_tls = url.startswith("http:") and isinstance(why, ConnectionResetError)
    hint = " If that port expects TLS, write https://." if may_want_tls else ""
    message = f"The server at {url} cannot be reached ({why}). Check that it is running, and its address.{hint}"
    return ServerUnreachable("server_unreachable", message)


def foreign_answer(url: str, status: int, content: bytes, location: str | None) -> TrainplaneError:
    """For an answer that is not Trainplane's."""
    proxy = f"A proxy in front of {url}"
    if status == 413:
        advice = "Ask an administrator to raise its limit on a request's body, which in nginx is client_max_body_size."
        return Refused("too_large", f"{proxy} refused the request as too large (HTTP 413). {advice}")
    if status in (401, 403, 407):
        advice = "Ask an administrator to let /api/ through, with its Authorization header and no login of its own."
        return AccessDenied("forbidden", f"{proxy} refused the request (HTTP {status}). {advice}")
    if 300 <= status < 400:
        target = (location or "another address").partition("?")[0]
        advice = (
            "If Trainplane is there, use that server's address. If it is a login page, ask an administrator to let "
            "/api/ through."
        )
        return TrainplaneError("failed", f"{url} redirects to {target} (HTTP {status}). {advice}")
    if status == 400 and re.search(rb"(?i)plain HTTP|HTTP request to an HTTPS", content):
        return TrainplaneError("failed", f"The port of {url} expects TLS. Write {url.replace('http:', 'https:', 1)}.")
    if status in (502, 503):
        advice = "It may be restarting. If this lasts, ask an administrator to check the server and the proxy."
        return ServerUnreachable("server_unreachable", f"{proxy} cannot reach Trainplane (HTTP {status}). {advice}")
    if status == 504:
        advice = "If this recurs, ask an administrator to raise its timeout, which in nginx is proxy_read_timeout."
        return ServerUnreachable("server_unreachable", f"{proxy} gave up waiting for Trainplane (HTTP 504). {advice}")
    return unreachable(url, f"something else answered, with HTTP {status}")
