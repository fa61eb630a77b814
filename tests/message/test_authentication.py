import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilterd.message.authentication import Authentication
from spamfilterd.message.hosts import registered_domain
from spamfilterd.message.parse import parse

HOP = "Received: from a.example.net by mx.example.net; Sat, 2 Jan 2027 10:00:00 +0000"


def result(*lines, sender="Shop <news@mail.shop.example>"):
    fields = [line if line == HOP else f"Authentication-Results: {line}" for line in lines]
    return parse("\n".join([*fields, f"From: {sender}", "", "Text"]).encode()).authentication.name


def icloud(dmarc, dkim, spf):
    return (
        "bimi.icloud.com; bimi=skipped",
        "arc.icloud.com; arc=none",
        f"dmarc.icloud.com; dmarc={dmarc} header.from=mail.shop.example",
        f"dkim-verifier.icloud.com; dkim={dkim} header.d=shop.example",
        f"spf.icloud.com; spf={spf} smtp.mailfrom=b@mailer.example",
    )


def fastmail(outcome):
    parts = ("x-csa=none; x-ptr=pass", "bimi=skipped", "arc=none", f"dkim=none; dmarc={outcome}; spf=none")
    return tuple(f"mx1.messagingengine.com;\n {part}" for part in parts)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ((), "UNCHECKED"),
        (("mx.example.net; none",), "UNCONFIRMED"),
        (("mx.example.net; spf=pass",), "UNCHECKED"),
        (("mx.example.net; dkim=pass header.d=shop.example",), "PASSED"),
        (("mx.example.net; dkim=pass header.d=notshop.example",), "UNCONFIRMED"),
        (("mx.example.net; dmarc=pass header.from=other.example",), "UNCONFIRMED"),
        (('mx.example.net; dkim=fail reason="bad; dmarc=pass" header.d=shop.example',), "FAILED"),
        (icloud("fail", "none", "pass"), "REFUTED"),
        (icloud("none", "pass", "fail"), "PASSED"),
        (icloud("none", "none", "fail"), "FAILED"),
        (fastmail("fail"), "REFUTED"),
        (fastmail("pass"), "PASSED"),
        (("spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=x.example; dkim=none;dmarc=fail action=none",), "REFUTED"),
        (("atlas207.free.mail.bf1.yahoo.com;\n dkim=pass header.i=@shop.example;\n spf=none;",), "PASSED"),
        (("mx.example.net; dkim=none", "mx.example.net; dmarc=fail"), "REFUTED"),
    ],
)
def test_what_servers_write(lines, expected):
    assert result(*lines) == expected


@pytest.mark.parametrize("server", ["mx.example.net", "dmarc.icloud.com", "mx1.messagingengine.com", "other.example"])
@pytest.mark.parametrize(
    "own",
    [
        ("mx.example.net; none",),
        ("mx.example.net; dkim=none",),
        ("mx.example.net; spf=fail",),
        ("mx.example.net; spf=none", HOP),
        ("spf=none; dkim=none; dmarc=none",),
        icloud("none", "none", "none"),
        fastmail("none"),
    ],
)
def test_a_pass_that_the_sender_wrote_below_changes_nothing(own, server):
    for forged in ("dmarc=pass", "dkim=pass header.d=shop.example", "spf=pass smtp.mailfrom=shop.example; dmarc=pass"):
        assert result(*own, f"{server}; {forged}") == result(*own) != "PASSED"


def test_an_address_in_a_comment_does_not_borrow_the_pass():
    sender = "<a@evil.example> (<b@shop.example>)"
    assert result("mx.example.net; dmarc=pass header.from=evil.example", sender=sender) == "UNCONFIRMED"


@given(st.lists(st.text('dkimspfarc=; ."()\\@xn-', max_size=40), max_size=4))
def test_any_header_gives_a_result(lines):
    assert result(*lines) in Authentication.__members__


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("Mail.Shop.CO.UK.", "shop.co.uk"),
        ("a.b.github.io", "b.github.io"),
        ("www.shop.xn--55qx5d.cn", "shop.xn--55qx5d.cn"),
        ("xn--.xn--\xff", "xn--.xn--\xff"),
        ("", ""),
    ],
)
def test_registered_domains(host, domain):
    assert registered_domain(host) == domain
