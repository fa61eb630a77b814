"""Connects, verifies TLS and logs in. Each failure is a MailboxError that names the setting to check."""

import contextlib
import re
import socket
import ssl

from imapclient import IMAPClient, SocketTimeout

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.error_text import one_line
from spamfilterd.mailboxes.imap.budgets import LoginBudget, throttle_in
from spamfilterd.mailboxes.imap.internals import Internals
from spamfilterd.mailboxes.imap.secret import read_secret
from spamfilterd.mailboxes.imap.wire import quoted
from spamfilterd.mailboxes.interface import Ledger, LoginRefused

CONNECT_TIMEOUT = 20.0
READ_TIMEOUT = 60.0

_ATOM = re.compile(r"[\w.@+=/-]+", re.ASCII)
# RFC 5530's codes, and Gmail's words for a limit. Any other refusal is taken to be of the secret.
_SERVERS_FAULT = re.compile(r"\[(UNAVAILABLE|INUSE|SERVERBUG)\]|too many simultaneous", re.IGNORECASE)
_BAD_SECRET = re.compile(r"\[(AUTHENTICATIONFAILED|AUTHORIZATIONFAILED|EXPIRED)\]")


def log_in(account: Account, ledger: Ledger) -> IMAPClient:
    secret = read_secret(account)
    budget = LoginBudget(account, secret, ledger)
    budget.check()
    with contextlib.ExitStack() as on_failure:
        client = _connect(account)
        on_failure.callback(hang_up, client)
        try:
            _authenticate(client, account, secret)
        except LoginRefused:
            budget.record_refusal()
            raise
        budget.record_success()
        on_failure.pop_all()
    return client


def hang_up(client: IMAPClient) -> None:
    with contextlib.suppress(OSError):
        client.shutdown()


def server_text(error: object) -> str:
    """imaplib words its errors with the repr of bytes."""
    return one_line(re.sub(r"""\[?\bb(['"])(.*)\1\]?$""", r"\2", str(error)))


def _connect(account: Account) -> IMAPClient:
    port = account.port or (993 if account.tls == "implicit" else 143)
    server = one_line(f"{account.host}:{port}")
    context = None if account.tls == "none" else _tls_context(account.ca_file)
    timeout = SocketTimeout(CONNECT_TIMEOUT, READ_TIMEOUT)
    try:
        with contextlib.ExitStack() as on_failure:
            client = IMAPClient(account.host, port, ssl=account.tls == "implicit", ssl_context=context, timeout=timeout)
            on_failure.callback(hang_up, client)
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if account.tls == "starttls":
                if not client.has_capability("STARTTLS"):
                    raise MailboxError(f'{server} offers no STARTTLS; try tls = "implicit" and port 993')
                client.starttls(context)
            on_failure.pop_all()
            return client
    except ssl.SSLCertVerificationError as error:
        raise MailboxError(
            f"the certificate of {server} is not trusted ({one_line(error.verify_message)}); "
            "check `host`, or set `ca_file` if a private CA signed it"
        ) from error
    except ssl.SSLError as error:
        raise MailboxError(
            f'TLS with {server} failed ({error.reason}); check `port`, and set tls = "starttls" if it is a plain one'
        ) from error
    except (socket.gaierror, UnicodeError) as error:
        raise MailboxError(f"cannot find the server {server}; check `host` and the network") from error
    except (OSError, IMAPClient.Error) as error:
        cause = server_text(getattr(error, "strerror", None) or error)
        raise MailboxError(f"cannot connect to {server}: {cause}; check `host`, `port` and `tls`") from error


def _tls_context(ca_file: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise MailboxError(f"cannot use {one_line(ca_file)}: {cause}; check `ca_file`") from error
    if ca_file:
        # Since Python 3.13 the default refuses many home-made certificates for their form alone.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _authenticate(client: IMAPClient, account: Account, secret: str) -> None:
    user, internals = account.user or "", Internals(client)
    try:
        if account.uses_token:
            # A refusal comes as a second challenge, which wants an empty answer.
            answers = iter([f"user={user}\1auth=Bearer {secret.strip()}\1\1".encode()])
            internals.authenticate("XOAUTH2", lambda _: next(answers, b""))
        elif not (user + secret).isascii() or not (user + secret).isprintable():
            client.plain_login(user, secret)  # LOGIN cannot carry these
        else:
            client.login(user if _ATOM.fullmatch(user) else quoted(user), secret)
    except (OSError, IMAPClient.Error) as error:
        said = server_text(_redact(str(error), secret))
        # imapclient reports a dropped connection as a refused login too.
        dropped = any(isinstance(cause, OSError | IMAPClient.AbortError) for cause in (error, error.__context__))
        refusal = f"{account.host} refused the login of {one_line(user)} ({said})"
        if not _BAD_SECRET.search(said):
            if paused := throttle_in(account.host or "", said):
                raise paused from None
            if dropped:
                raise MailboxError(f"{account.host} hung up during login ({said}); try again later") from None
            if _SERVERS_FAULT.search(said):
                raise MailboxError(f"{refusal}; the fault is the server's, so try again later") from None
        raise LoginRefused(f"{refusal}; {_advice(account, said)}") from None


def _redact(text: str, secret: str) -> str:
    """A server may quote the command that it refuses, and imaplib escapes it once more."""
    escaped = quoted(secret)[1:-1]
    for form in (repr(escaped.encode())[2:-1], repr(secret.encode())[2:-1], escaped, secret):
        text = text.replace(form, "***")
    return re.sub(r"[A-Za-z0-9+/]{24,}=*", "***", text)  # base64, as AUTHENTICATE sends it


def _advice(account: Account, said: str) -> str:
    if "[EXPIRED]" in said:
        return "the secret has expired, so get a new one"
    if "[CONTACTADMIN]" in said:
        return "ask the server's administrator"
    if "[PRIVACYREQUIRED]" in said:
        return 'set tls = "starttls"'
    if account.client_id:
        return "run `spamfilterd login`, sign in as that user, and check that IMAP is switched on for them"
    if account.token_command:
        return "check `user`, and that `token_command` prints a current access token for IMAP"
    return "check `user` and the password; many providers want an app password, or OAuth2 (docs/sign-in.md)"
