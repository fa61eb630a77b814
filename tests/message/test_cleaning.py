"""Disguised words come out plain, and honest text comes out as it went in."""

import unicodedata

import pytest

from spamfilterd.message.cleaning import clean, undisguise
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
    ("ᴠᴇʀɪғʏ ʏᴏᴜʀ ᴘᴀꜱꜱᴡᴏʀᴅ", "verify your password"),
    ("🅵🆁🅴🅴 🅖🅘🅕🅣", "FREE GIFT"),
    ("A\u073fm\u073fazon ac\u0359\u0317count V\u0301erify", "Amazon account Verify"),
    ("c\u0307a\u0307s\u0307h\u0307 1\u03160\u03160", "cash 100"),
    ("Please \u202edrowssap ruoy yfirev\u202c now", "Please verify your password now"),
    ("\u202ewon \u202dyour\u202c mialC", "Claim your now"),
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
    assert message.structure == "text/plain disguised-text"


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
        "Tiếng Việt: những người bạn",
        "Ẹ\u0301 kú àárọ\u0300",
        "مَرْحَبًا بِكُمْ في Amazon",
        "שָׁלוֹם עֲלֵיכֶם",
        "नमस्ते दुनिया, สวัสดีครับ",
        "Қазақстан ғылымы, за\u0301мок",
        "say /bɪt/ or /ʀuʒ/",
    ],
)
def test_honest_text_is_untouched(text):
    assert undisguise(text, 100) == (text, False)


@pytest.mark.parametrize("text", ["Tiếng Việt: những người bạn", "příští ščř", "Καλημέρα", "мой ёж"])
def test_decomposed_letters_keep_their_marks(text):
    assert undisguise(unicodedata.normalize("NFD", text), 100) == (text, False)


@pytest.mark.parametrize("text", ["שלום עולם", "مرحبا بالعالم"])
def test_an_override_leaves_hebrew_and_arabic_in_order(text):
    assert undisguise(f"Hello to one and all \u202e{text}\u202c", 100) == (f"Hello to one and all {text}", False)


@pytest.mark.parametrize("padding", [" ", "\n", "\u200b", "\xa0\u200c", "\0"])
def test_padding_does_not_push_the_words_out(padding):
    assert clean(padding * 50_000 + "Buy now", 100) == "Buy now"


def test_printable():
    assert printable("Grüße, 你好") == "Grüße, 你好"
    assert printable("a\r\nb\u2028c\x1b[2J\x9b\u202e\ud800") == "a  b c\ufffd[2J\ufffd\ufffd\ufffd"
