"""Disguised words come out plain, and honest text comes out as it went in."""

import pytest

from spamfilterd.message.cleaning import clean
from spamfilterd.message.display import printable
from spamfilterd.message.parse import parse

DISGUISES = [
    ("Get it f r e e now", "Get it free now"),
    ("G o   t o   o u r   s h o p", "Go to our shop"),
    ("(F.R.E.E) and c-h-e-a-p", "(FREE) and cheap"),
    ("it's a  f r e e  gift", "it's a free gift"),
    ("б е с п л а т н о", "бесплатно"),
    ("f\u200br\u200de\u2060e\xad\ufeff", "free"),
    ("f\xa0r\xa0e\xa0e", "free"),
    ("f\u0336r\u0336e\u0336e\u0336", "free"),
    ("ｆｒｅｅ 𝐦𝐨𝐧𝐞𝐲", "free money"),
    ("Frее mοnеy, а сору", "Free money, a copy"),
    ("f r е е", "free"),
    ("Бecплaтнo для всех", "Бесплатно для всех"),
    (
        "Frее offer for Жанна and all her many friends and relations",
        "Free offer for Жанна and all her many friends and relations",
    ),
]


@pytest.mark.parametrize(("disguised", "plain"), DISGUISES)
def test_disguises_in_subject_and_body(disguised, plain):
    message = parse(f"Subject: {disguised}\n\n{disguised}".encode())
    assert (message.subject, message.text) == (plain, plain)


@pytest.mark.parametrize(
    "text",
    [
        "Привет, а сор у нас в Moscow",
        "Καλημέρα και ο κόσμος",
        "SMSки и iPhoneы",
        "an α helix of 5 μm",
        "Am I a fan? Plan A B or C, e.g. 1 2 3 4 5",
        "> > > > quoted\nx = a * b - c",
        "日本語のメールです",
    ],
)
def test_honest_text_is_untouched(text):
    assert clean(text, 100) == text


@pytest.mark.parametrize("padding", [" ", "\n", "\u200b", "\xa0\u200c", "\0"])
def test_padding_does_not_push_the_words_out(padding):
    assert clean(padding * 50_000 + "Buy now", 100) == "Buy now"


def test_printable():
    assert printable("Grüße, 你好") == "Grüße, 你好"
    assert printable("a\r\nb\u2028c\x1b[2J\x9b\u202e\ud800") == "a  b c\ufffd[2J\ufffd\ufffd\ufffd"
