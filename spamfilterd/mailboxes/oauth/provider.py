"""An account's OAuth2 endpoints, and the requests to them. Failures are MailboxError and never show a token."""

import http.client
import urllib.error
import urllib.request
from typing import Annotated, NamedTuple
from urllib.parse import quote, quote_plus, urlencode, urlsplit

import msgspec

from spamfilterd.config import OAUTH_ENDPOINT_KEYS, Account
from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.error_text import one_line

REQUEST_SECONDS = 30.0
LONGEST_REPLY = 1 << 20
_SECRET_FIELDS = ("client_secret", "code", "code_verifier", "device_code", "refresh_token")
_PASSING_ERRORS = ("server_error", "temporarily_unavailable")

Token = Annotated[str, msgspec.Meta(pattern=r"\A[!-~]+\Z")]


class Provider(NamedTuple):
    token_url: str = ""
    scope: str = ""
    authorize_url: str = ""  # for signing in through a browser (RFC 8252)
    device_url: str = ""  # for signing in with a code (RFC 8628)
    authorize_fields: tuple[tuple[str, str], ...] = ()
    redirect_host: str = "127.0.0.1"
    needs_client_secret: bool = False


_MICROSOFT_BASE = "https://login.microsoftonline.com/{tenant}/oauth2/v2.0/"
MICROSOFT = Provider(
    token_url=_MICROSOFT_BASE + "token",
    scope="https://outlook.office.com/IMAP.AccessAsUser.All offline_access",
    authorize_url=_MICROSOFT_BASE + "authorize",
    device_url=_MICROSOFT_BASE + "devicecode",
    redirect_host="localhost",  # its portal does not take 127.0.0.1
)
# Google's device flow refuses the mail scope.
GOOGLE = Provider(
    token_url="https://oauth2.googleapis.com/token",
    scope="https://mail.google.com/",
    authorize_url="https://accounts.google.com/o/oauth2/v2/auth",
    authorize_fields=(("access_type", "offline"), ("prompt", "consent")),  # or a second sign-in gets no refresh token
    needs_client_secret=True,
)
PROVIDERS = {
    "outlook.office365.com": MICROSOFT,
    "outlook.office.com": MICROSOFT,
    "imap-mail.outlook.com": MICROSOFT,
    "imap.gmail.com": GOOGLE,
    "imap.googlemail.com": GOOGLE,
}


class Tokens(msgspec.Struct, frozen=True):
    """RFC 6749 5.1"""

    access_token: Token
    expires_in: float = 3600.0
    refresh_token: str | None = None


class _ErrorReply(msgspec.Struct, frozen=True):
    """RFC 6749 5.2"""

    error: str
    error_description: str | None = None


class RequestRefused(MailboxError):
    """The provider understood the request and said no. `code` is its `error` field."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code = code


def provider_for(account: Account) -> Provider:
    """The endpoints that go with the account's host, overlaid with those that its config gives."""
    known = PROVIDERS.get((account.host or "").lower(), Provider())
    tenant = quote(account.tenant or "common", safe="")
    provider = known._replace(
        **{key: getattr(account, key) or getattr(known, key).format(tenant=tenant) for key in OAUTH_ENDPOINT_KEYS}
    )
    if not (provider.token_url and provider.scope and (provider.authorize_url or provider.device_url)):
        raise MailboxError(
            f"the OAuth2 endpoints of {account.host} are not known; "
            "set `token_url`, `scope`, and `device_url` or `authorize_url`"
        )
    return provider


def post[Reply: msgspec.Struct](url: str, form: dict[str, str | None], kind: type[Reply]) -> Reply:
    """Sends the form's fields that have a value, and decodes the JSON reply."""
    fields, host = {name: value for name, value in form.items() if value}, urlsplit(url).hostname
    status, body = _exchange(url, urlencode(fields, errors="surrogateescape").encode())
    try:
        if status == 200:
            return msgspec.json.decode(body, type=kind, strict=False)
        refusal = msgspec.json.decode(body, type=_ErrorReply)
    except msgspec.DecodeError, UnicodeDecodeError:
        raise MailboxError(f"{host} gave no OAuth2 reply (HTTP {status}); check the network, or try later") from None
    said = ": ".join(filter(None, [refusal.error, refusal.error_description]))
    for secret in filter(None, map(fields.get, _SECRET_FIELDS)):
        said = said.replace(secret, "***").replace(quote_plus(secret, errors="surrogateescape"), "***")
    said = one_line(said.partition("\n")[0])  # Microsoft adds lines of trace ids
    if status not in (400, 401, 403) or refusal.error in _PASSING_ERRORS:
        raise MailboxError(f"{host} cannot sign anyone in now ({said}); try again later")
    raise RequestRefused(refusal.error, f"{host} refused the sign-in ({said})")


def _exchange(url: str, data: bytes) -> tuple[int, bytes]:
    # Without the default handlers, no redirect is followed and any status comes back as a reply.
    opener = urllib.request.OpenerDirector()
    if urlsplit(url).scheme == "https":
        opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(urllib.request.HTTPSHandler())
    else:
        opener.add_handler(urllib.request.HTTPHandler())  # the config allows it on loopback only
    try:
        with opener.open(urllib.request.Request(url, data, {"Accept": "application/json"}), None, REQUEST_SECONDS) as r:
            return r.status, r.read(LONGEST_REPLY)
    except (OSError, http.client.HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        words = getattr(cause, "strerror", None) or type(cause).__name__
        raise MailboxError(f"cannot reach {urlsplit(url).hostname}: {one_line(words)}; check the network") from None
