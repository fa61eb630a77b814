"""Signs in with a code that the user types on any device (RFC 8628). Failures are MailboxError."""

import time
from collections.abc import Callable

import msgspec

from spamfilterd.config import Account
from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes.oauth.provider import RequestRefused, Tokens, post, provider_for

GRANT_TYPE = "urn:ietf:params:oauth:grant-type:device_code"
SLOW_DOWN_SECONDS = 5.0


class DeviceCode(msgspec.Struct, frozen=True):
    device_code: str
    user_code: str
    verification_uri: str
    expires_in: float
    interval: float = 5.0


def request_code(account: Account, client_secret: str | None) -> DeviceCode:
    provider = provider_for(account)
    form = {"client_id": account.client_id, "client_secret": client_secret, "scope": provider.scope}
    return post(provider.device_url, form, DeviceCode)


def wait_for_tokens(
    account: Account, client_secret: str | None, code: DeviceCode, sleep: Callable[[float], None] = time.sleep
) -> Tokens:
    """Polls until the user has answered, or the code has expired."""
    form = {"client_id": account.client_id, "client_secret": client_secret, "device_code": code.device_code}
    url, interval, waited = provider_for(account).token_url, max(code.interval, 1.0), 0.0
    failure = expired = MailboxError("the code expired before it was used; try again")
    while waited < code.expires_in:
        sleep(interval)
        waited += interval
        try:
            return post(url, {"grant_type": GRANT_TYPE, **form}, Tokens)
        except RequestRefused as refused:
            if refused.code == "expired_token":
                raise expired from None
            if refused.code not in ("authorization_pending", "slow_down"):
                raise
            failure, interval = expired, interval + SLOW_DOWN_SECONDS * (refused.code == "slow_down")
        except MailboxError as error:  # the network or the provider may recover (RFC 8628 3.5)
            failure, interval = error, interval * 2
    raise failure
