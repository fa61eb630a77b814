"""Asks Chromium which text of a page a reader sees. The page's scripts are off, and it can load nothing."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

SHOWN_TEXT = Path(__file__).with_name("shown_text.js").read_text()
NO_NETWORK = ("--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking", "--disable-quic")
_ADDRESS = "http://mail.invalid/"
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    # The sandbox also stops <meta http-equiv=refresh>.
    "Content-Security-Policy": "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'",
    "X-DNS-Prefetch-Control": "off",
}


class Chromium:
    def __init__(self, browser: Browser) -> None:
        self.version = browser.version
        context = browser.new_context(java_script_enabled=False, offline=True, viewport={"width": 1024, "height": 768})
        self._source = ""
        context.route("**/*", self._answer)
        self._page = context.new_page()

    def _answer(self, route) -> None:
        if route.request.url == _ADDRESS:
            route.fulfill(body=self._source.encode(), headers=_HEADERS)
        else:
            route.abort()

    def shown_text(self, source: str) -> str:
        self._source = source
        self._page.goto(_ADDRESS)
        return self._page.evaluate(SHOWN_TEXT).encode(errors="replace").decode()


@contextmanager
def chromium() -> Iterator[Chromium]:
    assert shutil.which("chromium"), "install Debian's chromium"
    with sync_playwright() as playwright:
        yield Chromium(playwright.chromium.launch(executable_path=shutil.which("chromium"), args=NO_NETWORK))
