"""Mail made to stall or crash a reader. Each function builds one message."""

from collections.abc import Callable

HEAD = b"From: a@example.org\nSubject: hello\n"
HTML = HEAD + b"Content-Type: text/html\n\n"
MIXED = HEAD + b"Content-Type: multipart/mixed; boundary=b\n\n"
FILL = 300_000  # more than is ever read


def _filled(start: bytes, unit: bytes) -> Callable[[], bytes]:
    return lambda: start + unit * (FILL // len(unit))


def _nested_parts() -> bytes:
    return HEAD + b"".join(b"Content-Type: multipart/mixed; boundary=%d.\n\n--%d.\n" % (n, n) for n in range(10_000))


def _distinct_styles() -> bytes:
    return HTML + b"<p hidden>" + b"".join(b"<b style=color:#%06x>x" % number for number in range(20_000))


def _counting_selectors() -> bytes:
    rules = b"".join(b"p:nth-last-of-type(%d){color:red}" % number for number in range(3000))
    return HTML + b"<style>" + rules + b"</style>" + b"<p>x" * 10_000


def _blank_pages_around_a_photo() -> bytes:
    page = b"--b\nContent-Type: text/html\n\n<p hidden>" + b"<p>" * 10_000 + b"\n"
    return MIXED + page * 4 + b"--b\nContent-Type: image/png\n\n" + b"\n-" * 10_000_000 + b"\n" + page * 20


HUGE: dict[str, Callable[[], bytes]] = {
    "100 MB attachment": lambda: MIXED + b"--b\nContent-Type: image/png\n\n" + (b"A" * 79 + b"\n") * 1_250_000,
    "blank pages around a photo": _blank_pages_around_a_photo,
    "50 MB line": lambda: HEAD + b"\n" + b"x" * 50_000_000,
    "50 MB header": lambda: HEAD + b"X-Spam-Flag: " + b"x" * 50_000_000,
    "50 MB of folds": lambda: HEAD + b"X-Spam-Flag: x\n" + b" folded line\n" * 4_000_000,
}
DENSE: dict[str, Callable[[], bytes]] = {
    "10,000 nested parts": _nested_parts,
    "100,000 headers": lambda: HEAD + b"X-Spam-Flag: a\nX-Other: b\n" * 50_000 + b"\nbody",
    "50,000 nested divs": lambda: HTML + b"<i hidden></i>" + b"<div>" * 50_000 + b"text",
    "nested forwards": _filled(HEAD, b"Content-Type: message/rfc822\nContent-Transfer-Encoding: quoted-printable\n\n"),
    "empty parts": _filled(MIXED, b"--b\n"),
    "near boundaries": _filled(MIXED, b"--bb\n"),
    "blank alternatives": _filled(MIXED, b"--b\nContent-Type: text/html\n\n<p hidden>" + b"<p>" * 500 + b"\n"),
    "semicolons": _filled(HEAD + b"Content-Type: image/png", b";name="),
    "open comments in an address": _filled(b"From: ", b"("),
    "encoded words": _filled(b"Subject: ", b"=?a?q?b?= =?c?b?d?="),
    "open encoded words": _filled(b"Subject: ", b"=?a?q?"),
    "stars in the subject": _filled(b"Subject: spam ", b"* "),
    "base64 padding": _filled(HEAD + b"Content-Transfer-Encoding: base64\n\n", b"A="),
    "mbox escapes": _filled(HEAD + b"\n>From \n", b">"),
    "spaces": _filled(HEAD + b"\n", b" "),
    "spaced letters": _filled(HEAD + b"\n", b"a b c d" + b" " * 500),
    "zero-width padding": _filled(HEAD + b"\n", "\u200b".encode()),
    "expanding ligatures": _filled(HEAD + b"\n", "\ufdfa".encode()),
    "combining marks": _filled(HEAD + b"\n" + b" " * 50_000, "\u0301\u0316".encode()),
    "mixed scripts": _filled(HEAD + b"\n", "aж ".encode()),
    "open tags": _filled(HTML, b"<a "),
    "open quotes": _filled(HTML, b'<a b=\'c" d="'),
    "open comments": _filled(HTML, b"<!--"),
    "open styles": _filled(HTML, b"<style>"),
    "stray end tags": _filled(HTML + b"<p hidden>" + b"<b>" * 30_000, b"</i>"),
    "distinct styles": _distinct_styles,
    "open rules": _filled(HTML + b"<p hidden><style>", b"a{/*"),
    "many selectors": _filled(HTML + b"<p hidden><style>", b".a,.b{color:red}"),
    "many classes": _filled(HTML + b"<style>.a{display:none}</style><p class='", b"a "),
    "many attributes": lambda: HTML + b"<p " + b" ".join(b"a%x" % number for number in range(50_000)) + b">",
    "unclosed formatting": lambda: HTML + b"<p>" + b"".join(b"<b a=%d>" % n for n in range(5000)) + b"<p>x" * 5000,
    "a long unclosed link": lambda: HTML + b"<p><a href=" + b"x" * 200_000 + b">" + b"<p>x" * 10_000,
    "descendant selectors": _filled(HTML + b"<style>.x div div div div{top:0}</style><i class=x></i>", b"<div>x"),
    "counting selectors": _counting_selectors,
    "universal rules": _filled(HTML + b"<style>" + b"*{color:red}" * 10_000 + b"</style>", b"<p>x"),
    "custom properties": _filled(HTML, b"<div style='--a:var(--a)var(--a)var(--a);color:var(--a)'>x"),
    "nested pages": _filled(MIXED, b"--b\nContent-Type: text/html\n\n" + b"<div>" * 9000 + b"\n"),
    "direction overrides": _filled(HEAD + b"\n", "\u202eab\u202d".encode()),
    "stray marks": _filled(HEAD + b"\n" + b" " * 50_000, "a\u0301\u0316".encode()),
    "open brackets": lambda: HTML + b"<style>a," + b"[" * 200_000 + b"{top:0}</style>x",
    "open imports": lambda: HTML + b"<style>/" + b"@import @layer " * 15_000 + b"{top:0}</style>x",
    "comments between siblings": lambda: (
        HTML + b"<style>" + b"a+b{top:0}" * 15_000 + b"</style><a></a>" + b"<!>" * 11_000 + b"<b>x"
    ),
    "words for colours": lambda: HTML + b"".join(b"<b style='background:%d%s'>x" % (n, b" a" * 8) for n in range(6000)),
    "colours": _filled(HTML + b"<td bgcolor=red>", b"<font color=blue>"),
    "entities": _filled(HTML, b"&" + b"a" * 31),
    "long entity": _filled(HTML + b"&#", b"9"),
    "zeros in an entity": _filled(HTML + b"&#", b"0"),
}
