import json
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.evaluation.support import labelled_mail, labelled_texts, taught_home, write_csv, write_index
from tests.support import mail
from tests.support.cli import configure, spamfilterd

HOSTILE = "</script><img src=x onerror=alert(1)><!--<script> {{7*7}} &amp;"


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "install Debian's chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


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
        assert (trouble, requests) == ([], [path.as_uri()])


def counts(page):
    cells = ("ham_kept", "ham_junked", "spam_missed", "spam_caught")
    return {cell: int(page.inner_text(f"#{cell} b").replace(",", "")) for cell in cells}


def test_the_slider_and_the_cells_give_the_counts_of_evaluate(browser, tmp_path):
    index, path = write_index(tmp_path, labelled_mail(200)), tmp_path / "page.html"
    summary = json.loads(spamfilterd("evaluate", index, "--no-starter", "--json").out)
    spamfilterd("report", index, "--no-starter", "--output", path)
    with opened(browser, path) as page:
        assert counts(page) == summary["confusion"]
        assert float(page.inner_text("#cost").replace(",", "")) == summary["cost"]
        for cell, count in summary["confusion"].items():
            page.click(f"#{cell}")
            while page.is_visible("#more"):
                page.press("#more", "Enter")
            assert page.locator("#list details").count() == count
        page.press("#slider", "Home")
        assert list(counts(page).values()) == [0, summary["ham"], 0, summary["spam"]]
        assert page.inner_text("#list-title") == f"{summary['spam']} spam caught"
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
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.press("#spam_caught", "Enter")
        page.locator("#list summary").last.press("Enter")
        assert page.locator("#list details[open] .chip.spam bdi").first.inner_text() in mail.TOPICS["pills"].split()


def test_a_mailbox_lists_its_junk_and_hostile_mail_stays_text(browser, tmp_path, maildir_user):
    home, path = taught_home(tmp_path / "home"), tmp_path / "page.html"
    configure(home, "starter = false\nthreshold = 0.5", home_mail=maildir_user)
    maildir_user.deliver(mail.ham(70, subject=f"found {HOSTILE}", sender=f'"{HOSTILE}" <a@example.org>'), "Junk")
    spamfilterd("run", "--once", home=home)
    maildir_user.deliver(mail.spam(71, subject=f"cheap pills {HOSTILE}"))
    spamfilterd("run", "--once", home=home)
    assert maildir_user.where(mail.marker("pills", 71)) == ["Junk"]
    spamfilterd("report", "--output", path, home=home)
    assert path.stat().st_mode & 0o777 == 0o600
    with opened(browser, path) as page:
        assert page.locator("#junk .subject").all_inner_texts() == [f"found {HOSTILE}", f"cheap pills {HOSTILE}"]
        assert "spamfilterd undo" in page.inner_text("#junk")
        assert counts(page) == json.loads(spamfilterd("evaluate", "--json", home=home).out)["confusion"]
        page.click("#spam_missed")
        page.fill("#search", "ONERROR")
        assert page.locator("#list .subject").all_inner_texts() == [f"found {HOSTILE}"]
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_an_empty_home_gives_a_page_that_works(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spamfilterd("report")
    with opened(browser, tmp_path / "spamfilterd-report.html") as page:
        page.press("#slider", "ArrowRight")
        assert set(counts(page).values()) == {0}
