"""HTML gives the text that a browser shows."""

import pytest

from spamfilterd.message.parse import parse


def read(source):
    return parse(b"Content-Type: text/html\n\n" + source.encode())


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
        ("<p hidden>all of it", "all of it"),
    ],
)
def test_text(source, text):
    assert read(source).text == text


@pytest.mark.parametrize(
    "hidden",
    [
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
    ],
)
def test_hidden_text_is_dropped(hidden):
    assert read(f"<div>before {hidden} after</div>").text.split() == ["before", "after"]


def test_padding_is_marked_and_a_preview_line_is_not():
    assert read("Hi<p hidden>" + "innocent prose " * 20).structure == "text/html hidden-text"
    assert read("Hi<p hidden>Your receipt is inside" + "&zwnj;&nbsp;" * 200).structure == "text/html"


def test_a_removed_element_does_not_split_a_word():
    assert read("fr<div hidden>x<br></div>e<i style='font-size:0'> </i>e").text == "free"


@pytest.mark.parametrize(
    "shown",
    [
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
    ],
)
def test_visible_text_is_kept(shown):
    assert read(f"<i hidden></i><div>before</div>{shown}").text.split() == ["before", "yes"]


def test_links():
    message = read(
        '<A HREF = "http://example.org/?a=1&amp;b=2&copy=3">see http://example.com</A><a href="#top"></a>'
        "<img src=&#104;ttp://example.org/i.png><img src='cid:1'><img src=\"data:image/png;base64,AAAA\">"
    )
    assert message.links.split("\n") == [
        "http://example.org/?a=1&b=2&copy=3",
        "http://example.org/i.png",
        "http://example.com",
    ]
