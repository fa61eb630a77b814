from hypothesis import given
from hypothesis import strategies as st

from spamfilterd.mailboxes.folder_encoding import decode_folder_name, encode_folder_name
from spamfilterd.mailboxes.imap import wire


@given(st.sets(st.integers(1, 40) | st.integers(1, 2**32 - 1), max_size=300), st.integers(1, 200))
def test_uid_sets_name_exactly_their_members(uids, most):
    sets = list(wire.uid_sets(uids, most))
    assert [uid for _, members in sets for uid in members] == sorted(uids)
    for text, members in sets:
        assert len(text) < 900 and 0 < len(members) <= most
        assert wire.parse_copyuid([f"5 {text} {text}".encode()], members) == {uid: f"5:{uid}" for uid in members}


@given(st.binary(max_size=40), st.text("0123456789-: +JanFeb", max_size=30))
def test_a_bad_reply_spoils_no_other(noise, date):
    bad = b'1 (UID 1 INTERNALDATE "%s" %s)' % (date.encode(), noise)
    fetched = wire.parse_fetch([bad, (b"2 (BODY[]<0> {6}", b"UID 3 "), b" UID 2 FLAGS ())"])
    assert fetched[2].raw == b"UID 3 "


@given(st.text(max_size=20))
def test_folder_names_are_encoded_once(name):
    assert decode_folder_name(encode_folder_name(name).encode()) == name
