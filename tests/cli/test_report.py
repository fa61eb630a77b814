import json
import math
import re
import shlex
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from spamfilterd.config import load_settings
from spamfilterd.evaluation.evidence import ALL_UP_TO
from tests.evaluation.support import labelled_mail, labelled_texts, taught_home, write_csv, write_index
from tests.support import mail
from tests.support.chromium import NO_NETWORK
from tests.support.cli import configure, spamfilterd
from tests.support.users import MaildirUser

HOSTILE = "</script><img src=x onerror=alert(1)><!--<script> {{7*7}} &amp;"
PHONE = {"width": 390, "height": 800}
DAY = 86400


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "install Debian's chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=NO_NETWORK)


@contextmanager
def opened(browser, path, **options):
    """Fails on any script error, policy violation, dialog or request."""
    with browser.new_context(offline=True, **options) as context:
        page, trouble, requests = context.new_page(), [], []
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        yield page
        assert (trouble, set(requests)) == ([], {path.as_uri()})


def counts(page):
    cells = ("ham_kept", "ham_junked", "spam_missed", "spam_caught")
    return {cell: int(page.inner_text(f"#{cell} b").replace(",", "")) for cell in cells}


def cut_off(page):
    """What reaches past the window's edge, or scrolls sideways."""
    return page.evaluate("""() => [...document.querySelectorAll("body *:not(svg *)")]
        .filter(e => e.getBoundingClientRect().right > innerWidth
                     || (e.matches("td, th, table, code") && e.scrollWidth > e.clientWidth + 1))
        .map(e => e.outerHTML.slice(0, 80))""")


def list_all(page, cell):
    page.click(f"#{cell}")
    while page.is_visible("#more"):
        page.press("#more", "Enter")


def figure(text):
    return float(text.replace("\N{MINUS SIGN}", "-"))


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """A report on more texts than can all carry evidence, with the baselines."""
    folder = tmp_path_factory.mktemp("compared")
    configure(folder, "")
    texts = write_csv(folder / "texts.csv", labelled_texts(ALL_UP_TO + 300))
    spamfilterd("report", texts, "--compare", "--test-size", 0.8, "--output", folder / "page.html", home=folder)
    return folder / "page.html"


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    """A report on a mailbox that has been filtered and corrected. Its home needs quoting in a shell."""
    folder = tmp_path_factory.mktemp("lived")
    home, user, path = taught_home(folder / "my home"), MaildirUser(folder / "Maildir"), folder / "page.html"
    configure(home, "starter = false\nthreshold = 0.5", main=user)
    (home / "rules.toml").write_text('[[rule]]\naction = "block"\nsender = "boss@example.org"\n')

    def sync():
        spamfilterd("run", "--once", home=home)

    user.deliver(mail.ham(70, subject=f"found {HOSTILE}", sender=f'"{HOSTILE}" <a@example.org>'), "Junk")
    user.deliver(mail.ham(71, subject="found long ago", age=90 * DAY), "Junk", age=90 * DAY)
    sync()
    user.deliver(mail.spam(99, subject="cheap pills of last month"))
    sync()
    with closing(sqlite3.connect(home / "mail.sqlite")) as database, database:
        database.execute("UPDATE events SET at = at - ?", (20 * DAY,))
    for number in range(100, 140):
        user.deliver(mail.spam(number))
    user.deliver(mail.spam(140, subject=f"cheap pills {HOSTILE}"))
    user.deliver(mail.ham(141, subject="junked by a rule", sender="boss@example.org"))
    user.deliver(mail.ham(142, subject="blocked and left", sender="boss@example.org"))
    user.deliver(mail.message("work", 143, subject="sly", sender="sly@example.net"))
    user.deliver(mail.ham(144))
    sync()
    user.drag(mail.marker("work", 141), "INBOX")
    user.set_flags(mail.marker("work", 144), "S")
    user.drag(mail.marker("work", 143), "Junk")
    user.delete(mail.marker("pills", 100))
    user.drag(mail.marker("pills", 101), "Trash")
    sync()
    spamfilterd("report", "--output", path, home=home)
    return SimpleNamespace(home=home, user=user, path=path)


def test_the_slider_and_the_cells_give_the_counts_of_evaluate(browser, tmp_path):
    index, path = write_index(tmp_path, labelled_mail(200)), tmp_path / "page.html"
    summary = json.loads(spamfilterd("evaluate", index, "--no-starter", "--json").out)
    spamfilterd("report", index, "--no-starter", "--output", path)
    with opened(browser, path) as page:
        assert counts(page) == summary["confusion"]
        assert float(page.inner_text("#cost").replace(",", "")) == summary["cost"]
        for cell, count in summary["confusion"].items():
            list_all(page, cell)
            assert page.locator("#list details").count() == count
        page.press("#slider", "Home")
        assert list(counts(page).values()) == [0, summary["ham"], 0, summary["spam"]]
        assert page.inner_text("#list-title") == f"In the replay, spam caught: {summary['spam']}"
        page.press("#slider", "End")
        assert list(counts(page).values()) == [summary["ham"], 0, summary["spam"], 0]
        page.press("#cheapest", "Enter")
        assert float(page.inner_text("#cost").replace(",", "")) <= min(summary["cost"], summary["spam"])
        page.press("#reset", "Enter")
        assert counts(page) == summary["confusion"]


def test_moving_the_slider_is_moving_a_fixed_threshold(browser, tmp_path):
    configure(tmp_path, "starter = false\nthreshold = 0.5")
    texts, path = write_csv(tmp_path / "texts.csv", labelled_texts(300)), tmp_path / "page.html"
    spamfilterd("evaluate", texts, "--compare", "--report", path, "--scores", tmp_path / "scores", home=tmp_path)
    scores = [float(line.split()[0]) for line in (tmp_path / "scores").read_text().splitlines()]
    with opened(browser, path, color_scheme="dark", viewport={"width": 360, "height": 700}) as page:
        before = counts(page)
        for _ in range(15):
            page.press("#slider", "ArrowLeft")
        after = counts(page)
        assert after != before
        assert after["ham_junked"] + after["spam_caught"] == sum(score > -1.5 for score in scores)
        assert "linear SVM" in page.inner_text("#listings")
        assert cut_off(page) == []
        page.press("#spam_caught", "Enter")
        page.locator("#list summary").last.press("Enter")
        assert page.locator("#list details[open] .words .spam bdi").first.inner_text() in mail.TOPICS["pills"].split()


@pytest.mark.parametrize("setting", ["false_positive_cost = 50", "threshold = 0.9"])
def test_the_slider_shows_the_config_line_for_its_position(browser, tmp_path, setting):
    configure(tmp_path, f"starter = false\n{setting}")
    index, path = write_index(tmp_path, labelled_mail(100)), tmp_path / "page.html"
    spamfilterd("report", index, "--output", path, home=tmp_path)

    def cut_with(line):
        configure(tmp_path, f"starter = false\n{line}")
        settings = load_settings(str(tmp_path / "config.toml"))
        chance = settings.threshold
        return math.log(chance / (1 - chance) if chance else settings.false_positive_cost)

    with opened(browser, path) as page:
        assert page.inner_text("#setting-line") == setting
        assert page.inner_text("#setting-file") == str(tmp_path / "config.toml")
        assert ("retuned" in page.inner_text("body")) == setting.startswith("false_positive_cost")
        assert not page.is_visible("#setting-risk")
        page.press("#slider", "Home")
        assert page.is_visible("#setting-risk")
        lines = page.evaluate("""() => Array.from({length: slider.max - slider.min + 1}, () => {
            const shown = [slider.valueAsNumber, document.getElementById("setting-line").textContent];
            slider.stepUp();
            slider.dispatchEvent(new Event("input"));
            return shown;
        })""")
        start = cut_with(setting)
        assert len(dict(lines)) > 60
        for tenths, line in lines:
            assert cut_with(line) - start == pytest.approx(tenths / 10, abs=0.02), line


def test_a_threshold_that_never_moved_is_not_called_retuned(browser, compared):
    with opened(browser, compared) as page:
        assert "retuned" not in page.inner_text("body")


def test_the_counts_follow_the_slider_after_back(browser, compared):
    with opened(browser, compared) as page:
        at = {"0": counts(page)}
        page.press("#slider", "Home")
        at[page.input_value("#slider")] = counts(page)
        page.fill("#search", "no such words")
        page.goto("about:blank")
        page.go_back()
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done, 100)))")
        assert counts(page) == at[page.input_value("#slider")]
        assert bool(page.input_value("#search")) == ("matching" in page.inner_text("#list-title"))


def test_an_open_message_stays_open_while_the_slider_moves(browser, compared):
    with opened(browser, compared) as page:
        list_all(page, "spam_missed")
        page.locator("#list summary").last.click()
        subject = page.inner_text("#list [open] .subject")
        page.press("#slider", "ArrowRight")
        assert page.locator("#list [open] .subject").all_inner_texts() == [subject]
        assert page.locator("#list details").count() > 10
        page.press("#slider", "Home")
        assert page.locator("#list [open] .subject").all_inner_texts() == [subject]
        assert "spam caught" in page.inner_text("#list [open] .remark")


def assert_parts_add_up(page, cell):
    list_all(page, cell)
    rows = page.eval_on_selector_all(
        "#list details",
        "rows => rows.map(row => [...row.querySelectorAll('summary b, .parts b')].map(b => b.textContent))",
    )
    for score, *parts in rows:
        assert sum(map(figure, parts)) == pytest.approx(figure(score), abs=0.07)
    return len(rows)


def test_every_error_shows_the_evidence_behind_its_own_score(browser, compared, lived, tmp_path):
    index, path = write_index(tmp_path, labelled_mail(100)), tmp_path / "page.html"
    spamfilterd("report", index, "--output", path)
    for report in (compared, lived.path, path):
        with opened(browser, report) as page:
            assert assert_parts_add_up(page, "spam_missed") + assert_parts_add_up(page, "ham_junked") > 0


def test_the_page_speaks_plainly_and_explains_its_figures(browser, compared):
    with opened(browser, compared) as page:
        page.click("#spam_missed")
        page.locator("#list summary").first.click()
        assert not re.search(r"\bham\b", page.inner_text("body"), re.IGNORECASE)
        assert not any("missed" in name for name in page.locator("#ranking dt").all_inner_texts())
        assert all("is better" in text for text in page.locator("#ranking > div, .live > div").all_inner_texts())
        assert "outscores a spam" in page.locator("#ranking > div", has_text="1-ROCA").inner_text()
        assert "0 is an even chance" in page.inner_text("#scale")
        assert "text: the words of its text" in page.inner_text("#list [open] .parts")
        assert "Cost counts 50 for each wanted message junked" in page.inner_text("#listings")


def test_nothing_is_cut_off_on_a_phone(browser, compared, lived):
    for report in (compared, lived.path):
        with opened(browser, report, viewport=PHONE) as page:
            page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
            assert cut_off(page) == []


def test_what_really_happened_comes_first_and_the_replay_is_called_one(browser, lived):
    with opened(browser, lived.path) as page:
        assert page.locator("h2").first.inner_text() == "What really happened"
        really = {name: int(page.inner_text(f"#really-{name}")) for name in ("caught", "missed", "rescued", "kept")}
        assert really == {"caught": 43, "missed": 1, "rescued": 1, "kept": 1}
        assert page.locator("#mistakes .subject").all_inner_texts() == ["junked by a rule", "sly"]
        explained = spamfilterd(*shlex.split(page.inner_text("#missed code"))[1:])
        assert "sly" in explained.out
        assert "replay" in page.inner_text("#replay h2")
        assert counts(page) == json.loads(spamfilterd("evaluate", "--json", home=lived.home).out)["confusion"]
        page.click("#ham_kept")
        page.fill("#search", "junked by a rule")
        assert "In the replay" in page.inner_text("#list-title")
        assert page.inner_text("#list .remark") == "Really junked."


def test_junk_lists_our_fresh_moves_first_with_a_command_that_works(browser, lived):
    with opened(browser, lived.path) as page:
        subjects = page.locator("#junk .subject").all_text_contents()
        assert page.locator("#junk-recent li").count() == 40
        assert subjects[39:] == ["blocked and left", "cheap pills of last month", f"found {HOSTILE}"]
        chances = [float(text[:-1]) for text in page.locator("#junk-recent .chance").all_text_contents()[:-1]]
        assert chances == sorted(chances)
        junked_at = time.mktime(time.strptime(page.inner_text("#junk-earlier time"), "%Y-%m-%d %H:%M"))
        assert time.time() - junked_at == pytest.approx(20 * DAY, abs=DAY / 2)
        program, *arguments = shlex.split(page.inner_text("#junk-earlier code"))
    assert [program, *arguments[:2]] == ["spamfilterd", "undo", "--ham"]
    spamfilterd(*arguments)
    assert lived.user.where(mail.marker("pills", 99)) == ["INBOX"]


def test_hostile_mail_stays_text_in_a_private_file(browser, lived):
    assert lived.path.stat().st_mode & 0o777 == 0o600
    with opened(browser, lived.path) as page:
        assert f"cheap pills {HOSTILE}" in page.locator("#junk .subject").all_text_contents()
        page.click("#spam_missed")
        page.fill("#search", "ONERROR")
        assert page.locator("#list .subject").all_inner_texts() == [f"found {HOSTILE}"]
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_without_an_account_the_page_points_to_init(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spamfilterd("report")
    with opened(browser, tmp_path / "spamfilterd-report.html") as page:
        assert page.locator("code").all_inner_texts() == ["spamfilterd init"]
        assert not page.is_visible("#slider")


def test_a_move_to_unsure_is_not_a_junking(browser, taught, maildir_user):
    configure(taught, main=maildir_user)
    with (taught / "config.toml").open("a") as config:
        config.write('unsure = "Unsure"\n')
    spamfilterd("run", "--once", home=taught)
    raw = mail.ham(1)
    judged = json.loads(spamfilterd("classify", "--json", stdin=raw, home=taught).out)
    nudge = f'[[rule]]\naction = "nudge"\nheader = "From"\npoints = {1 - judged["score"]}\n'
    (taught / "rules.toml").write_text(nudge)
    maildir_user.deliver(raw)
    spamfilterd("run", "--once", home=taught)
    assert maildir_user.where(mail.marker("work", 1)) == ["Unsure"]
    spamfilterd("report", "--output", taught / "page.html", home=taught)
    with opened(browser, taught / "page.html") as page:
        assert (page.inner_text("#really-caught"), page.inner_text("#really-kept")) == ("0", "1")
        assert page.locator("#junk li").count() == 0


def test_mail_that_a_recipe_filed_is_listed_without_undo(browser, taught, maildir_user):
    configure(taught, main=maildir_user)
    spamfilterd("run", "--once", home=taught)
    maildir_user.deliver(spamfilterd("classify", stdin=mail.spam(1), home=taught).stdout, "Junk")
    spamfilterd("run", "--once", home=taught)
    spamfilterd("report", "--output", taught / "page.html", home=taught)
    with opened(browser, taught / "page.html") as page:
        assert page.inner_text("#really-caught") == "1"
        assert "filed by your recipe" in page.inner_text("#junk-recent li")
        assert not page.is_visible("#junk code")
