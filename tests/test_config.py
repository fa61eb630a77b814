import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilterd.config import Account, Settings, load_settings
from spamfilterd.errors import UserError

MANUAL = Path(__file__).parents[1] / "docs" / "configuration.md"
MAILDIR = '[accounts.home]\nmaildir = "/mail"\n'
IMAP = '[accounts.work]\nhost = "imap.example.org"\nuser = "me"\npassword_command = "pass mail"\n'
OAUTH = IMAP.replace('password_command = "pass mail"', 'client_id = "id"')
CLEAN = f'false_positive_cost = 20\nstarter = false\nauthserv_id = ["mx"]\n{IMAP}tls = "starttls"\nwatch = ["Boîte"]\n'


def load(folder, text):
    path = folder / "config.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_settings(str(path))


def test_no_file_means_the_defaults(tmp_path):
    assert load_settings(str(tmp_path / "absent.toml")) == Settings()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace('["Boîte"]', '"Boîte"').replace('["mx"]', '"mx"'),
        CLEAN.replace("20", '"20"').replace("= false", '= "False"'),
        CLEAN.replace("starttls", "STARTTLS"),
        CLEAN.replace('"me"', '" me "').replace('"Boîte"', '"Boîte "'),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    work = Account(host="imap.example.org", user="me", password_command="pass mail", tls="starttls", watch=("Boîte",))
    assert load(tmp_path, text) == Settings(20, starter=False, authserv_id=("mx",), accounts={"work": work})


def test_paths_may_start_with_a_tilde_or_be_relative(tmp_path, private_home):
    accounts = load(tmp_path, '[accounts.a]\nmaildir = "~/Mail"\n[accounts.b]\nmaildir = "Mail"').accounts
    assert [account.maildir for account in accounts.values()] == [f"{private_home}/Mail", f"{tmp_path}/Mail"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("treshold = 0.9", "did you mean `threshold`?"),
        (IMAP + 'CA-file = "x"', "did you mean `ca_file`?"),
        ("colour = 1", "the keys here are false_positive_cost,"),
        (MAILDIR + "starter = false", "`starter` is for all accounts; move it to the top"),
        ('maildir = "/mail"', "`maildir` belongs to an account"),
        (MAILDIR.replace("accounts", "account"), "such as [accounts.home]"),
        (MAILDIR.replace(".home", ""), "a table of its own"),
        ('[[accounts]]\nmaildir = "/mail"', "a table of its own"),
        (MAILDIR.replace("home", "example.org"), 'write [accounts."example.org"]'),
        (MAILDIR.replace("home", "me@example"), 'the name in "quotes"'),
        (MAILDIR + MAILDIR, "each table a name of its own"),
        ("threshold = nan", "`threshold` cannot be nan; write a number that is above 0 and below 1"),
        ('false_positive_cost = "NaN"', "`false_positive_cost` cannot be"),
        ("false_positive_cost = inf", "at most 1000000"),
        ("false_positive_cost = " + "9" * 5000, "is not valid TOML"),
        ("threshold = 2027-01-01", "cannot be 2027-01-01"),
        ('starter = "no"', "write true or false"),
        ("starter = False", "line 1"),
        (IMAP + "port = 70000", "a whole number that is at least 1 and at most 65535"),
        (IMAP + "tls = true", 'cannot be true; write "implicit" or "none" or "starttls"'),
        (IMAP + "watch = []", "write a list such as"),
        (IMAP + "watch = [1]", "`watch` cannot be [1]"),
        (IMAP + 'junk = " "', "write some text in quotes"),
        (IMAP + 'junk = "a\\u0000"', "NUL"),
        (IMAP + 'tls = "none"', "in clear"),
        (IMAP + 'password = "hunter2"', "keep the password out of this file"),
        (IMAP + 'password_file = "x"', "exactly one of"),
        (IMAP + 'tenant = "x"', "needs a `client_id`"),
        (MAILDIR + 'client_id = "x"', "`client_id` is for IMAP"),
        (OAUTH + 'client_secret = "hunter2"', "`spamfilterd login` asks for it"),
        (OAUTH + 'token_url = "http://example.org/token"', "`token_url` must be an address that starts with https://"),
        (OAUTH + 'device_url = "http://localhost:hunter2@example.org/"', "`device_url` must be"),
        (OAUTH + 'authorize_url = "file:///x"', "`authorize_url` must be"),
        (IMAP + 'maildir = "/mail"', "either `maildir` or `host`"),
        (IMAP.replace('.org"', '.org:993"'), "a port goes in `port`"),
        (IMAP.replace('password_command = "pass mail"', 'credential = "/etc/x"'), "use `password_file`"),
        ("notify_command = “mail me”", "straight quotes"),
        ('notify_command = "C:\\mail"', "'single quotes'"),
        ("threshold =\u00a00.9", "no-break space"),
        (CLEAN.encode("latin-1"), "line 9 is not UTF-8"),
        (CLEAN.encode("utf-16"), "save the file as UTF-8"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_a_mistake_gets_one_line_with_the_fix(tmp_path, text, advice):
    with pytest.raises(UserError) as caught:
        load(tmp_path, text)
    line = str(caught.value)
    assert advice in line and line.startswith(str(tmp_path)) and "\n" not in line and "hunter2" not in line


VALUES = ["0", "-1", "0.5", "1e999", "nan", "true", '""', '"x"', '"~x/"', "[]", '["x"]', "[[1]]", "{a=1}", "07:00:00"]
KEYS = [*Settings.__struct_fields__, *Account.__struct_fields__]


@given(
    start=st.sampled_from(["", MAILDIR, IMAP]),
    pairs=st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=3),
)
def test_any_value_is_taken_or_refused_in_plain_words(tmp_path_factory, start, pairs):
    text = start + "".join(f"{key} = {value}\n" for key, value in pairs.items())
    try:
        assert 0 < load(tmp_path_factory.mktemp("config"), text).false_positive_cost < float("inf")
    except UserError as error:
        assert "Expected `" not in str(error) and "$." not in str(error)


def test_the_manual_has_a_row_for_every_key_and_no_other():
    rows = re.findall(r"(?m)^\| `([a-z_]+)` \|", MANUAL.read_text())
    assert sorted(rows) == sorted(set(KEYS) - {"accounts"})


def test_the_manuals_example_loads(tmp_path):
    example = re.search(r"(?s)```toml\n(.*?)```", MANUAL.read_text())[1]
    assert list(load(tmp_path, example).accounts) == ["home", "work"]


def test_a_good_config_loads_nothing_that_only_errors_need(tmp_path):
    load(tmp_path, CLEAN)
    code = "import sys, spamfilterd.config as c; c.load_settings(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, tmp_path / "config.toml"], text=True).split()
    assert "tomllib" in modules and not {"difflib", "numpy", "click", "ipaddress"} & set(modules)
