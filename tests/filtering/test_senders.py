import pytest

from spamfilterd.errors import UserError
from spamfilterd.filtering.senders import exact_sender, import_senders, parse_sender, rules_for

PREFS = r"""# whitelist_from commented@example.org
required_score 5
whitelist_from  Joe@Example.org fred@example.org   # friends
welcomelist_from	*@club.example.org, *.school.example.org
WHITELIST-FROM gone@example.org odd\#name@example.org
unwhitelist_from gone@example.org
whitelist_from_rcvd *@bank.example.org bank.example.org
whitelist_from example.org *
blacklist_from *@pills.example.com
blocklist_from offers?@example.com
whitelist_to list@example.org
"""
CARDS = """BEGIN:VCARD
VERSION:3.0
FN:Zoë
item1.EMAIL;type=INTERNET;type=pref:Zoe@Example.org
EMAIL;TYPE="home:mail":long.na
 me@example.org
NOTE:write to
 EMAIL:note@example.org
EMAIL:
END:VCARD
BEGIN:VCARD
VERSION:2.1
EMAIL;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=70=68one@exa=
mple.org
email:mailto:uri@example.org
EMAIL:*@example.org
EMAIL:example.org
END:VCARD
"""


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (" Boss@Example.org ", ("sender", "boss@example.org")),
        ('"Boss, The" <boss@example.org>', ("sender", "boss@example.org")),
        ("*@example.org", ("sender", "*@example.org")),
        ("@Example.org", ("domain", "example.org")),
        ("*.example.org.", ("domain", "example.org")),
        (".xyz", ("domain", "xyz")),
        ("bücher.example", ("domain", "xn--bcher-kva.example")),
    ],
)
def test_a_sender_as_typed(typed, expected):
    assert parse_sender(typed) == expected


@pytest.mark.parametrize("typed", ["", "boss", "*", "*@*", "*@*.*", "a@", "a@b.org,c@d.org", "https://example.org/"])
def test_what_names_nobody_or_everybody_is_refused(typed):
    with pytest.raises(UserError):
        parse_sender(typed)


def test_a_wildcard_in_an_address_from_mail_matches_only_itself():
    (rule,) = rules_for("block", [exact_sender("*@example.org")])
    assert rule.matches_address("*@example.org") and not rule.matches_address("friend@example.org")


@pytest.fixture(params=[("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r")], ids=lambda each: each[0])
def imported(request, tmp_path):
    def imported(text):
        (tmp_path / "file").write_text(text, request.param[0], newline=request.param[1])
        senders, left_out = import_senders(str(tmp_path / "file"))
        values = {side: [sender.value for sender in each] for side, each in senders.items()}
        return values, [reason.partition(":")[0] for reason in left_out]

    return imported


def test_spamassassin_lists(imported):
    values, left_out = imported(PREFS)
    assert values == {
        "allow": [
            *("joe@example.org", "fred@example.org", "*@club.example.org"),
            *("*@*.school.example.org", "odd#name@example.org"),
        ],
        "block": ["*@pills.example.com", "offers?@example.com"],
    }
    assert left_out == ["line 7", "line 8", "line 8"]


def test_vcards(imported):
    values, left_out = imported(CARDS)
    assert values["allow"] == [f"{name}@example.org" for name in ("zoe", "long.name", "phone", "uri", "[*]")]
    assert left_out == ["line 17"]


@pytest.mark.parametrize(("content", "cause"), [(b"name,email\n", "no vCard"), (CARDS.encode("utf-16"), "UTF-8")])
def test_another_kind_of_file_is_refused(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        import_senders(str(tmp_path / "file"))
