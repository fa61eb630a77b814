import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamfilterd.errors import UserError
from spamfilterd.evaluation.table import Layout, read_table

ROWS = [(False, "lunch, at one?"), (True, 'a "free" prize; £5'), (False, "see you\nlater"), (True, "win now")]


def written(header=("label", "text"), words=("ham", "spam"), arrange=lambda n, row: row, **dialect):
    out = io.StringIO()
    body = [arrange(number, (words[spam], text)) for number, (spam, text) in enumerate(ROWS)]
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows([header, *body] if header else body)
    return out.getvalue()


def read(folder, content, **layout):
    path = folder / "file"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(entry.spam, entry.value) for entry in read_table(str(path), Layout(**layout)).entries]


SAME = {
    "clean": written(),
    "bom": written().encode("utf-8-sig"),
    "utf-16": written(delimiter="\t").encode("utf-16"),
    "crlf": written().replace("\n", "\r\n"),
    "cr": written().replace("\n", "\r"),
    "semicolons": "sep=;\n" + written(delimiter=";"),
    "bars": written(delimiter="|"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "no header": written(header=None),
    "other names": written(header=("Art", "Nachricht")),
    "other order": written(header=("Message", "Category"), arrange=lambda n, row: row[::-1]),
    "row numbers": written(header=("", "a", "b"), arrange=lambda n, row: (n, *row)),
    "other columns": written(header=("from", "class", "body"), arrange=lambda n, row: ("Ann", *row)),
    "empty columns": written(header=("v1", "v2", "", ""), arrange=lambda n, row: (*row, "", "")),
    "label dress": written(words=(" Ham. ", "ＳＰＡＭ")),
    "other words": written(words=("not spam", "junk")),
    "title": "My spam\nExported by,Ann\n\n" + written(),
    "blank rows": written().replace("spam,win", "\n,\n  \nspam,win") + ",,\n\n",
    "code fence": f"```csv\n{written()}```\n",
    "joined files": written().replace("spam,win", "label,text\nspam,win"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, name):
    assert read(tmp_path, SAME[name]) == ROWS


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        (written(words=("0", "1")), {"spam_label": "1"}),
        (written(words=("1.0", "0.0")), {"spam_label": "0"}),
        (written(words=("good", "bad"), header=("kind", "words")), {"spam_label": "Bad"}),
        (written(header=("spam", "text"), words=("FALSE", "TRUE")), {"spam_label": "true"}),
        (written(header=("id", "y", "x"), words="01", arrange=lambda n, row: (n, *row)), {"spam_label": "1"}),
        (written(header=("a", "b", "c"), arrange=lambda n, row: (*row, "Ann")), {"text_column": "B"}),
        (written(header=None, arrange=lambda n, row: ("ham", *row)), {"label_column": "2", "text_column": "3"}),
    ],
)
def test_options_settle_what_is_ambiguous(tmp_path, content, layout):
    assert read(tmp_path, content, **layout) == ROWS


@pytest.mark.parametrize(
    ("content", "layout", "complaint"),
    [
        (written(words="01"), {}, "line 2: .*--spam-label"),
        (written(header=("spam", "text"), words="01"), {}, "line 2: .*--spam-label"),
        (written(words=("good", "bad")), {}, "line 1: .*--spam-label"),
        (written(), {"spam_label": "1"}, "no row has the label '1'"),
        (written(words="01") + "2,maybe\n", {"spam_label": "1"}, "line 7: '2' is not a label"),
        (written().replace("spam,win", "smap,win"), {}, "line 6: 'smap' is not a label"),
        (written().replace("ham", "eggs", 1), {}, "line 2: 'eggs' is not a label"),
        (written(header=None).replace("ham", "hma", 1), {}, "line 1: 'hma' is not a label"),
        (written() + ",no label\n", {}, "line 7: '' is not a label"),
        (written() + "ham\n", {}, "line 7: there is a label and nothing else"),
        (written() + "ham,one, two\n", {}, "line 7: .*put quotes"),
        (written() + 'ham,"open\nspam,win\n', {}, "line 7: a quoted text"),
        (written() + 'ham,"open\nspam,six feet 2"\n', {}, "line 7: a quote opens here"),
        (written().encode("latin-1"), {}, "line 3 is not UTF-8"),
        (written(header=("a", "b", "c"), arrange=lambda n, row: (*row, "Ann")), {}, "line 2: .*--text-column"),
        (written(header=None, arrange=lambda n, row: ("ham", *row)), {}, "line 1: .*--label-column"),
        (written(), {"text_column": "body"}, "no column 'body' among 'label', 'text'"),
        (written(), {"text_column": "1"}, "holds the labels"),
        ("label,text\n", {}, "line 1: found no labelled rows"),
        ("\n", {}, "has no rows"),
        (b"PK\3\4...", {}, "save it as CSV"),
    ],
)
def test_a_faulty_or_ambiguous_file_is_refused_with_line_and_cause(tmp_path, content, layout, complaint):
    with pytest.raises(UserError, match=complaint):
        read(tmp_path, content, **layout)


def test_tabs_without_quoting_keep_their_quotes(tmp_path):
    assert read(tmp_path, 'ham\t"Hi" she said\nspam\t"open\nham\tok\n') == [
        (False, '"Hi" she said'),
        (True, '"open'),
        (False, "ok"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        "spam a/1, b\nham a/2\n",
        "\ufeff# my corpus\r\n spam   a/1, b \r\n\r\nham\ta/2",
        'My corpus\nspam "a/1, b"\nham a/2\n',
        "a/1, b spam\na/2 ham\n",
    ],
)
def test_an_index_as_people_type_it(tmp_path, content):
    assert read(tmp_path, content) == [(True, "a/1, b"), (False, "a/2")]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["ham", "spam", "1", "0", "label", "x y", *',,;\t "\n\n\r#\0é']), max_size=25),
    st.builds(dict, **dict.fromkeys(Layout._fields, st.sampled_from([None, None, "1", "2", "label", ""]))),
)
def test_any_file_gives_rows_or_one_clear_line(tmp_path_factory, pieces, layout):
    try:
        assert read(tmp_path_factory.getbasetemp(), "".join(pieces), **layout)
    except UserError as error:
        assert str(error).isprintable()
