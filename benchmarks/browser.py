"""Holds the text that we read from HTML mail against what Chromium shows, with scripts and all network off.

python -m benchmarks.browser [MESSAGES]

Exits 1 unless 99% of the messages have 95% of their words in common with Chromium's, both ways. No page is waived.
"""

import email
import hashlib
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpora import UNPACKED, corpus
from spamfilterd.message.cleaning import clean
from spamfilterd.message.limits import TEXT_LIMIT
from spamfilterd.message.parse import parse
from tests.support.chromium import SHOWN_TEXT, chromium
from tests.support.dress import text_of

MODERN = ("household", "inbox", "phishing", "bulk-wanted", "scams", "gmail-spam", "osst", "industrypack", "templates")
MESSAGES = 2000
WORDS_IN_COMMON = 0.95
MESSAGES_AGREEING = 0.99


def html_of(path: Path) -> str | None:
    """The first HTML part, as Python's `email` decodes it."""
    for part in email.message_from_bytes(path.read_bytes()).walk():
        if part.get_content_type() == "text/html":
            data = part.get_payload(decode=True)
            try:
                return text_of(part, data, "replace").encode(errors="replace").decode()
            except LookupError:
                return data.decode(errors="replace")
    return None


def pages(count: int) -> Iterator[tuple[Path, str]]:
    """A seeded sample of the distinct pages."""
    paths = [path for name in MODERN for _, path in corpus(name)]
    random.Random(0).shuffle(paths)
    seen = set()
    for path in paths:
        if len(seen) < count and (source := html_of(path)) and source not in seen:
            seen.add(source)
            yield path, source


def shown_texts(sources: list[str]) -> list[str]:
    """Chromium's answers are kept beside the corpora, by its version, our script and the page."""
    file = UNPACKED / "chromium.json"
    known = json.loads(file.read_bytes()) if file.exists() else {}
    with chromium() as browser:
        keys = [hashlib.sha256((browser.version + SHOWN_TEXT + source).encode()).hexdigest() for source in sources]
        for key, source in zip(keys, sources, strict=True):
            if key not in known:
                known[key] = browser.shown_text(source)
    UNPACKED.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(known))
    return [known[key] for key in keys]


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text.casefold()))


def our_text(source: str) -> str:
    return parse(b"Content-Type: text/html; charset=utf-8\n\n" + source.encode()).text


def share_in_common(ours: Counter[str], theirs: Counter[str]) -> float:
    """The lower of the two ways."""
    most = max(ours.total(), theirs.total())
    return (ours & theirs).total() / most if most else 1


def main() -> None:
    sample = list(pages(int(sys.argv[1]) if sys.argv[1:] else MESSAGES))
    failures = 0
    for (path, source), shown in zip(sample, shown_texts([source for _, source in sample]), strict=True):
        ours, theirs = words(our_text(source)), words(clean(shown, TEXT_LIMIT))
        if (share := share_in_common(ours, theirs)) < WORDS_IN_COMMON:
            failures += 1
            extra, missing = (ascii(" ".join(list(rest)[:8])) for rest in (ours - theirs, theirs - ours))
            print(f"{Path(*path.parts[-3:])}: {share:.0%}; only ours {extra}; only Chromium's {missing}")
    agreeing = len(sample) - failures
    print(f"{agreeing:,} of {len(sample):,} messages ({agreeing / len(sample):.2%}) agree with Chromium")
    sys.exit(agreeing < MESSAGES_AGREEING * len(sample))


if __name__ == "__main__":
    main()
