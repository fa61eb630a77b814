"""HTML gives the text that a browser shows. Chromium is asked about each hidden and each visible case."""

import pytest

from spamfilterd.message.body import TAG_LIMIT
from spamfilterd.message.markup.page import read_page
from spamfilterd.message.markup.tree import ATTRIBUTE_LIMIT
from spamfilterd.message.parse import parse
from tests.support.chromium import chromium


def read(source):
    return parse(b"Content-Type: text/html\n\n" + source.encode())


def around(hidden):
    return f"<div>before {hidden} after</div>"


def after_a_line(shown):
    return f"<div>before</div>{shown}"


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("fr<b>e</b><!-- x > y --><nonsense>e", "free"),
        ("one<BR>two<p>three</p>four\nfive\rsix", "one\ntwo\nthree\nfour five six"),
        ("<table><tr><td>a<td>b<tr><td>c</table>", "a b\nc"),
        ("<pre>one\ntwo</pre>", "one\ntwo"),
        ("<!DOCTYPE html><title>no</title><style>p{}</style><SCRIPT>a<b</SCRIPT>yes", "yes"),
        ('<a title="a > b <!--">yes</a><a title="-->">', "yes"),
        ("<!-->one <!--[if mso]>no<![endif]--><![if !mso]>two<![endif]>", "one two"),
        ("1 < 2 &amp; &#102;r&#x65;e&nbsp;&euro; &lt;b&gt;", "1 < 2 & free € <b>"),
        ("&#" + "0" * 5000 + "65;", "A"),
        ("<styled>yes</styled><p", "yes"),
        ("<p hidden>all of it", ""),
        ('one <a x=y=">two</a> <b title=">">three', "one two three"),
        ("<textarea><!--</textarea>yes", "<!--\nyes"),
        ("<svg><style/></svg>yes", "yes"),
        ("<span style=display:block>one</span>two<div style=display:inline>fold</div>", "one\ntwofold"),
        ("<div style=display:flex><b>one</b><b>two</b></div>", "one\ntwo"),
        ("<bdo dir=rtl>won <b>(yu</b>B)</bdo> or later", "(Buy) now or later"),
        ("<p style='unicode-bidi:bidi-override;direction:rtl'>won yuB<p dir=rtl>as it is", "Buy now\nas it is"),
        ("<bdo dir=rtl>שלום עולם</bdo>", "שלום עולם"),
    ],
)
def test_text(source, text):
    assert read(source).text == text


HIDDEN = [
    '<div style="display:none">no<div style="display:block">no</div>no</div>',
    "<span style='DISPLAY : None !important'>no</span>",
    '<span style="display:/**/none">no</span>',
    "<span hidden>no</span>",
    '<span style="visibility:hidden">no</span>',
    '<span style="font-size:0">no<b style="font-size:2em">no</b></span>',
    '<span style="font-size: 1px">no</span>',
    '<span style="font:0/0 a">no</span>',
    '<span style="opacity:0">no</span>',
    '<div style="max-height:0;overflow:hidden">no</div>',
    '<div style="position:absolute;left:-9999px">no</div>',
    '<style>.a, #b {display:none}</style><i class="c a">no</i><i id=b>no</i>',
    "<style>@media screen { i.a {color:white} }</style><i class=a>no</i>",
    '<font color="#FEFEFE">no</font>',
    '<span style="color:transparent">no</span>',
    '<span style="color:rgba(0,0,0,0)">no</span>',
    '<table bgcolor="#ff0000"><tr><td><span style="color:rgb(255, 0, 0)">no</span></table>',
    "<table><tr><td bgcolor=blue></td></tr></table><font color=white>no</font>",
    "<p hidden>no<p>",
    "<ul><li hidden>no<ul><li>no</ul><li></ul>",
    "<table><tr><td><b hidden>no</div>no<td></table>",
    "<style>.w p{display:none}</style><div class=w><div><p>no</div></div>",
    '<style>.a.b, div#c {display:none}</style><i class="b a">no</i><div id=c>no</div>',
    "<style>[lang|=x] > i + b, i ~ s:not(.d) {display:none}</style><p lang=x-y><i></i> <b>no</b><s>no</s></p>",
    '<style>#a{display:none} .b.c{display:block}</style><p id=a class="b c">no</p>',
    '<style>p{display:none!important}</style><p style="display:block">no</p>',
    "<style>@layer a; @layer b {p{display:none}}</style><p>no</p>",
    "<style>p:nth-child(2){display:none}</style><p>no</p>",
    "<style>@media screen and (min-width:1px){.x{display:none}}</style><p class=x>no</p>",
    "<style>@media print, (1px < width <= 200em){.x{display:none}}</style><p class=x>no</p>",
    "<style>@media not print{@supports (display:grid){.x{display:none}}}</style><p class=x>no</p>",
    '<style><!-- @import url(a;b); i{content:"}"} /* { */ .x{display:none} --></style><p class=X>no</p>',
    "<style>.a\\:b{display:none}</style><p class=a:b>no</p>",
    "<style>:root{--ink:#fff} p{color:var(--ink)}</style><p>no</p>",
    '<div style="display:var(--unset, none)">no</div>',
    '<div style="display&#58;none">no</div>',
    '<div style="d\\69splay:n\\one">no</div>',
    '<div style="display:none;display:bogus">no</div>',
    "<div style=\"font-family:'a;display:block';display:none\">no</div>",
    '<div style="position:absolute;clip:rect(0,0,0,0)">no</div>',
    '<div style="clip-path:circle(0)">no</div>',
    '<div style="clip-path:inset(50%)">no</div>',
    '<div style="clip-path:polygon(0 0,0 0,0 0)">no</div>',
    '<div style="height:0;overflow:auto">no</div>',
    '<div style="max-height:0;overflow-y:hidden">no</div>',
    '<div style="width:0;overflow:hidden">no</div>',
    '<div style="color:#00000000">no</div>',
    '<div style="color:navy;background:navy">no</div>',
    '<div style="color:hsl(0 0% 100%)">no</div>',
    '<div style="color:fff">no</div>',
    '<div style="color:red;background:currentcolor">no</div>',
    '<div style="-webkit-text-fill-color:transparent">no</div>',
    '<div style="font-size:calc(10px - 9px)">no</div>',
    '<div style="font-size:0.01vw">no</div>',
    '<div style="transform:scale(0)">no</div>',
    '<div style="transform:translateX(-9999px)">no</div>',
    '<div style="filter:opacity(0)">no</div>',
    '<div style="zoom:0.01">no</div>',
    '<div style="text-indent:-9999px">no</div>',
    '<div style="margin:0 0 0 -9999px">no</div>',
    '<div style="position:relative;top:-9999px">no</div>',
    '<div style="content-visibility:hidden">no</div>',
    '<div style="opacity:.2"><div style="opacity:.2">no</div></div>',
    '<div style="font-size:8px"><div style="font-size:.3em">no</div></div>',
    "<font color=ffffff>no</font>",
    "<table bgcolor=chucknorris><tr><td><font color=#c00000>no</font></table>",
    "<p><font color=white>no<p>no</font>",
    "<template>no</template>",
    "<iframe>no</iframe>",
    "<details><summary></summary>no<p>no</p></details>",
    "<dialog>no</dialog>",
    "<noembed>no</noembed>",
    "<video>no</video>",
    "<datalist>no</datalist>",
    "<p popover>no</p>",
    "<svg>no<title>no</title><defs><text>no</text></defs><text y=20 opacity=0>no</text></svg>",
]


@pytest.mark.parametrize("hidden", HIDDEN)
def test_hidden_text_is_dropped(hidden):
    assert read(around(hidden)).text.split() == ["before", "after"]


def test_padding_is_marked_and_a_preview_line_is_not():
    assert read("Hi<p hidden>" + "innocent prose " * 20).structure == "text/html hidden-text"
    assert read("Hi<p hidden>Your receipt is inside" + "&zwnj;&nbsp;" * 200).structure == "text/html"


def test_a_removed_element_does_not_split_a_word():
    assert read("fr<div hidden>x<br></div>e<i style='font-size:0'> </i>e").text == "free"
    assert read("fr<span style='position:absolute;visibility:hidden'>x<div>y</div></span>ee").text == "free"


def test_columns_stand_apart_without_a_space_between_them():
    column = "<a style='display:inline-block;font-size:13px'>%s</a>"
    assert read(f"<div style='font-size:0'>{column % 'Men'} {column % 'Women'}").text == "Men Women"


SHOWN = [
    '<div style="font-size:0"><div style="font-size:14px">yes</div></div>',
    '<div style="font-size:0"><div style="font:bold 1rem serif">yes</div></div>',
    '<div style="font-size:0"><font size=3>yes</font></div>',
    '<div style="visibility:hidden"><b style="visibility:visible">yes</b></div>',
    '<div style="font-size:0.9em;opacity:0.8;overflow:hidden;height:100%">yes</div>',
    "<table bgcolor=navy><tr><td><font color=white>yes</font></table>",
    '<div style="background:#fff url(a.png)"><font color=white>yes</font></div>',
    "<table background=a.png><tr><td><font color=white>yes</font></table>",
    "<style>.box {background-color:#123}</style><p class=box><font color=white>yes</font>",
    "<style>.box td {background:#123}</style><table class=box><tr><td><font color=white>yes</font></table>",
    "<font color=white><a href=x>yes</a></font>",
    "<style>@media (max-width:600px) {.a {display:none}}</style><p class=a>yes",
    "<!-- <style>p {display:none}</style> --><p>yes",
    "<style>p {display:none}</style><p style='display:block'>yes",
    '<img hidden><input type="hidden"><p aria-hidden="true" title="a hidden cost">yes',
    "<div><span hidden></div>yes",
    "<table hidden>yes<tr><td>no</table>",
    "<table bgcolor=black><font color=black>yes</font></table>",
    "<table bgcolor=black><form><tr><td><font color=white>yes</font></table>",
    "<td hidden>yes",
    '<style>@media (min-width:1px){.d{display:block !important}}</style><div class=d style="display:none">yes</div>',
    "<style>@media (prefers-color-scheme:dark){p{color:#fff}}</style><p>yes",
    "<style media=print>p{display:none}</style><p>yes",
    "<style>.w p, p:hover, p::before, .w > p{display:none}</style><p>yes",
    "<style>p{display:none} p{display:block}</style><p>yes",
    "<style>p{display:block}</style><p hidden>yes",
    '<div style="opacity:0px">yes</div>',
    '<div style="left:-9999px">yes</div>',
    '<div style="font-size:2vw">yes</div>',
    '<div style="display:none\xa0;transform:scale(0) x;filter:opacity(0) x;clip-path:circle(0) x">yes</div>',
    '<div style="background:#000 x">yes</div>',
    '<div style="opacity:0;all:initial">yes</div>',
    '<div style="height:0;overflow:hidden;padding:0 0 30px">yes</div>',
    "<style>p, :nonsense {display:none} p, .1 {display:none} p, {display:none}</style><p>yes",
    "<template><style>p {display:none}</style></template><p>yes",
    '<div style="font-size:10%">yes</div>',
    '<div style="font-size:-1px">yes</div>',
    '<div style="display:none;display:initial">yes</div>',
    '<div style="clip:rect(0,0,0,0)">yes</div>',
    '<div style="height:0">yes</div>',
    '<div style="height:0;min-height:20px;overflow:hidden">yes</div>',
    '<div style="mso-hide:all;line-height:0">yes</div>',
    '<div style="color:var(--unset)">yes</div>',
    '<div style="background:url(a;display:none)">yes</div>',
    '<div style="color:transparent;background:linear-gradient(red,blue);background-clip:text">yes</div>',
    '<div style="color:#fff;text-shadow:0 0 1px #000">yes</div>',
    '<div style="color:#fff;background:rgba(0,0,0,.5)">yes</div>',
    '<span style="height:0;overflow:hidden;transform:scale(0)">yes</span>',
    '<table><tr><td style="height:0;overflow:hidden">yes</table>',
    '<div style="font-size:0;color:#fff"><table><tr><td>yes</table></div>',
    "<details open><summary></summary>yes</details>",
    "<details><summary>yes</summary>no</details>",
    "<noscript>yes</noscript>",
    "<svg><text y=20>yes</text></svg>",
]


@pytest.mark.parametrize("shown", SHOWN)
def test_visible_text_is_kept(shown):
    assert read(after_a_line(shown)).text.split() == ["before", "yes"]


def test_chromium_agrees_with_the_cases():
    expected = {around(case): "before after" for case in HIDDEN} | {after_a_line(case): "before yes" for case in SHOWN}
    with chromium() as browser:
        assert [page for page, text in expected.items() if browser.shown_text(page).split() != text.split()] == []


def test_a_doctype_ends_the_quirks():
    page = "<!DOCTYPE html><style>.A{display:none}</style><p class=a style='font-size:1;color:fff'>yes"
    assert read(page + "<div style='font-size:0'><table><tr><td>no").text == "yes"


@pytest.mark.parametrize(
    "load",
    [
        "<div>" * 2 * TAG_LIMIT,
        "<p " + " ".join(f"attribute-{number}" for number in range(2 * ATTRIBUTE_LIMIT)) + ">",
        "<style>" + "div div {color:red}" * 500 + "</style>" + "<div>" * 200,
    ],
    ids=["tags", "attributes", "selectors"],
)
def test_text_behind_too_much_markup_is_read_and_marked(load):
    message = read(load + "Buy <b>now</b>")
    assert (message.text, message.structure) == ("Buy now", "text/html overloaded-html")


def test_a_long_selector_on_deep_nesting_does_not_backtrack():
    message = read("<style>i div div div div div div {display:none}</style><i></i>" + "<div>" * 200 + "yes")
    assert (message.text, message.structure) == ("yes", "text/html")


def test_many_unclosed_formatting_tags_are_not_copied_into_each_paragraph():
    opened = "".join(f"<b id={number}>" for number in range(500))
    message = read(f"<p><font color=white>no</font><a href=http://example.org>yes</a>{opened}" + "<p>yes" * 500)
    assert (message.text.split(), message.links) == (["yes"] * 501, "http://example.org")


def test_links_come_with_their_visible_text():
    page = read_page("<a href=a>Sign <i hidden>x</i><b>in</b></a><a href=b><img src=c></a><a hidden href=d>no</a>", 99)
    assert (page.links, page.anchors) == (["a", "b", "c"], [("a", "Sign in"), ("b", "")])


def test_links():
    message = read(
        '<A HREF = "http://example.org/?a=1&amp;b=2&copy=3">see http://example.com</A><a href="#top"></a>'
        "<img src=&#104;ttp://example.org/i.png><img src='cid:1'><img src=\"data:image/png;base64,AAAA\">"
    )
    assert set(message.links.split("\n")) == {
        "http://example.org/?a=1&b=2&copy=3",
        "http://example.org/i.png",
        "http://example.com",
    }
