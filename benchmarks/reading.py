"""Checks the mail reader on the public corpora: its text, dresses, hostile mail, and its speed beside bogofilter.

Exits 1 if a check fails; the speed is only reported. Name checks to run only those.
"""

import email
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
import unicodedata
from collections.abc import Callable, Iterator
from email.message import Message as ReferenceMessage
from pathlib import Path

from benchmarks.corpora import STREAMS, corpus, folder
from spamfilterd.message.body import TAG_LIMIT
from spamfilterd.message.cleaning import clean
from spamfilterd.message.headers import Headers
from spamfilterd.message.identity import identity
from spamfilterd.message.limits import TEXT_LIMIT
from spamfilterd.message.markup.page import read_page
from spamfilterd.message.parse import parse
from spamfilterd.message.tagging import tag
from tests.support.dress import DRESSES, STORAGE_DRESSES, text_of
from tests.support.hostile import DENSE, HUGE

CORPORA = (*STREAMS, "osst", "blinux", "gmail-spam", "bounces", "templates")
WORDS_COMPARED = 100
WORDS_NEEDED = 0.8
DRESSED_ALIKE = 0.995
HOSTILE_SECONDS = 0.5
# Where a reference does not give what a reader sees.
WRONG_REFERENCES = {
    "assassin/data/04396.eml": "it leaves damaged base64 undecoded",
    "driverdev/data/09381.eml": "it keeps Greek look-alikes in English words",
    "plain_emails/raw_email_incorrect_header.eml": "it takes header lines for text",
    "rfc2822/example13.eml": "it takes header lines for text",
    "malformed/019.eml": "it takes header lines for text",
    "malformed/020.eml": "it takes HTML source for text",
    "malformed/021.eml": "it takes HTML source for text",
}


def _page_text(source: str) -> str:
    """By our own reader, which `benchmarks.browser` holds against Chromium. What is checked here is the decoding."""
    return clean(read_page(source, TAG_LIMIT).text, TEXT_LIMIT)


def _reference_texts(message: ReferenceMessage) -> Iterator[str]:
    for part in message.walk():
        if part.get_content_type() in ("text/plain", "text/html"):
            data = part.get_payload(decode=True)
            try:
                text = text_of(part, data, "replace")
            except LookupError:
                text = data.decode(errors="replace")
            yield _page_text(text) if part.get_content_subtype() == "html" else text


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"[\w\ufffd]+", unicodedata.normalize("NFKC", text)) if "\ufffd" not in word]


def _agrees(raw: bytes, references: list[str]) -> bool:
    """Whether our text holds the first words of one of the reference's text parts, if any has words."""
    message = parse(raw)
    starts = [words[:WORDS_COMPARED] for words in map(_words, references) if words]
    return not starts or any(
        sum(word in message.text for word in words) >= WORDS_NEEDED * len(words) for words in starts
    )


def _expected_texts(expected: dict) -> list[str]:
    bodies = [expected["parts"][number]["body"] for number in {*expected["text_body"], *expected["html_body"]}]
    return [body["Text"] if "Text" in body else _page_text(body.get("Html", "")) for body in bodies]


def _report(name: str, count: int, failures: list[Path]) -> bool:
    print(f"{name:24} text as the reference has it in {count - len(failures):,} of {count:,}")
    causes = [next((why for end, why in WRONG_REFERENCES.items() if path.match(end)), "") for path in failures]
    for path, cause in zip(failures, causes, strict=True):
        print(f"    {path}: {f'the reference is wrong: {cause}' if cause else 'UNEXPLAINED'}")
    return all(causes)


def text() -> bool:
    sets = {name: [path for _, path in corpus(name)] for name in CORPORA}
    sets["mime"] = sorted(folder("mime").rglob("*.eml"))
    passed = True
    for name, paths in sets.items():
        raws = ((path, path.read_bytes()) for path in paths)
        failures = [path for path, raw in raws if not _agrees(raw, [*_reference_texts(email.message_from_bytes(raw))])]
        passed &= _report(name, len(paths), failures)
    given = {path: path.with_suffix(".json") for path in sets["mime"] if path.with_suffix(".json").exists()}
    failures = [
        path for path in given if not _agrees(path.read_bytes(), _expected_texts(json.loads(given[path].read_bytes())))
    ]
    return _report("mime, expected text", len(given), failures) and passed


def dresses() -> bool:
    passed = True
    for name in CORPORA:
        raws = [path.read_bytes() for _, path in corpus(name)]
        messages = [parse(raw) for raw in raws]
        changed = {}
        for dress in DRESSES:
            count = 0
            for raw, message in zip(raws, messages, strict=True):
                dressed = dress(raw)
                count += parse(dressed) != message
                if dress in STORAGE_DRESSES and identity(dressed) != identity(raw):
                    print(f"    {dress.__name__} changes the identity of {message.message_id!r}")
                    passed = False
            if count:
                changed[dress.__name__] = count
        print(f"{name:24} of {len(raws):,} messages, read differently: {changed or 'none'}")
        passed &= max(changed.values(), default=0) <= (1 - DRESSED_ALIKE) * len(raws)
    return passed


def _read_in_every_way(raw: bytes) -> None:
    parse(raw)
    identity(raw)
    Headers(raw).addresses("from")
    tag(raw, ["X-Spam-Status: No"])


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def hostile() -> bool:
    passed = True
    for name, build in (HUGE | DENSE).items():
        raw = build()
        seconds = _cpu_seconds(lambda raw=raw: _read_in_every_way(raw))
        tracemalloc.start()
        _read_in_every_way(raw)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{name:30} {seconds * 1000:6.0f} ms {peak / 1e6:6.0f} MB")
        passed &= seconds < HOSTILE_SECONDS
    return passed


def _bogofilter_seconds(database: str, option: str, paths: list[Path]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    names = "".join(f"{path}\n" for path in paths)
    subprocess.run(["bogofilter", "-d", database, "-b", option], input=names, text=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed() -> bool:
    for name in ("household", "inbox", *STREAMS):
        rows = corpus(name)
        with tempfile.TemporaryDirectory() as database:
            _bogofilter_seconds(database, "-s", [path for spam, path in rows if spam])
            _bogofilter_seconds(database, "-n", [path for spam, path in rows if not spam])
            theirs = min(_bogofilter_seconds(database, "-T", [path for _, path in rows]) for _ in range(3))
        raws = [path.read_bytes() for _, path in rows]
        ours = min(_cpu_seconds(lambda raws=raws: all(parse(raw) and identity(raw) for raw in raws)) for _ in range(3))
        ours, theirs = (seconds * 1e6 / len(rows) for seconds in (ours, theirs))
        print(f"{name:24} parse and identity {ours:4.0f} µs, bogofilter {theirs:4.0f} µs: {ours / theirs:.0%}")
    return True


def main() -> None:
    checks = {check.__name__: check for check in (text, dresses, hostile, speed)}
    if unknown := set(sys.argv[1:]) - checks.keys():
        sys.exit(f"no check named {unknown.pop()}; choose from {', '.join(checks)}")
    failed = [name for name in sys.argv[1:] or checks if not checks[name]()]
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
