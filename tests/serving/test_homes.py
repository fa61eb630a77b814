import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilterd.daemon.protocol import Refusal
from spamfilterd.errors import UserError
from spamfilterd.home import SITE_FILE, Home
from spamfilterd.serving.homes import NOBODY, folder_name
from spamfilterd.serving.maildirs import checked_pattern, maildirs

SITE = Home("/site")
SITE_FILES = [*map(os.path.basename, (SITE.config, SITE.rules, SITE.socket, SITE.database)), SITE_FILE, "daemon.lock"]
NAMES = st.one_of(
    st.binary(min_size=1, max_size=20),
    st.lists(st.sampled_from([*"./%-\\ aA@2e", "%2E", NOBODY, *SITE_FILES]), min_size=1, max_size=4).map(
        lambda parts: "".join(parts).encode()
    ),
)


@given(NAMES, NAMES)
def test_a_name_is_never_a_path_or_a_file_of_the_sites_and_two_names_never_share_a_home(one, other):
    name = folder_name(one)
    assert name.isascii() and name.isprintable() and "/" not in name and name[0] not in ".-" and name not in SITE_FILES
    if one.isascii() and other.isascii():
        assert (name == folder_name(other)) == (one.lower() == other.lower())


def test_case_and_composition_do_not_split_a_user():
    assert folder_name(b"Alice.B@Example.ORG") == "alice.b@example.org"
    assert folder_name("JOSÉ".encode()) == folder_name("jose\u0301".encode()) != folder_name(b"jose")
    assert folder_name("maße".encode()) != folder_name(b"masse")
    with pytest.raises(Refusal, match="too long"):
        folder_name(b"/" * 90)


@pytest.mark.parametrize(
    ("pattern", "users"),
    [("%d/%n/Maildir", ["ann@a.org", "ann@b.org"]), ("a.org/%u/Maildir", ["ann"]), ("b.org/%n/Maildir/", ["ann"])],
)
def test_users_are_found_from_their_maildirs(tmp_path, pattern, users):
    top = tmp_path / "mail [1]"
    for path in ("a.org/ann/Maildir/cur", "b.org/ann/Maildir/cur", "b.org/empty/Maildir"):
        (top / path).mkdir(parents=True)
    assert [user for user, _ in maildirs(checked_pattern(f"{top}/{pattern}"))] == users


@pytest.mark.parametrize("pattern", ["/var/vmail/Maildir", "/var/vmail/%d", "%h/%u", ""])
def test_a_pattern_must_name_the_user(pattern):
    with pytest.raises(UserError, match="must hold %u"):
        checked_pattern(pattern)
