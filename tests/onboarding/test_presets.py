"""Nothing here connects: `begin` only settles which mailbox is meant."""

import pytest

from spamfilterd.errors import UserError
from spamfilterd.onboarding.interview import begin
from spamfilterd.onboarding.presets import PRESETS
from spamfilterd.onboarding.terminal import Asker

NOBODY = Asker(is_present=False)


@pytest.mark.parametrize("provider", PRESETS)
def test_each_domain_of_a_preset_gives_a_valid_account_with_tls(provider):
    for domain in PRESETS[provider].domains.split():
        draft = begin(f"me@{domain.upper()}", {"token_command": "true"}, None, NOBODY)
        account = draft.account()
        assert (draft.suggested_name, account.host) == (provider, PRESETS[provider].host) and account.tls != "none"


def test_a_given_host_outranks_the_address():
    assert begin("me@gmail.com", {"host": "127.0.0.1"}, None, NOBODY).provider is None
    assert begin("me@example.org", {"host": PRESETS["gmail"].host}, None, NOBODY).provider == "gmail"


@pytest.mark.parametrize("address", ["me@example.org", "me@gmail.com.example.org"])
def test_a_guessed_host_is_never_taken_unseen(address):
    with pytest.raises(UserError, match="--host or --provider"):
        begin(address, {}, None, NOBODY)
