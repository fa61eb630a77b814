"""Half of a corpus is a mailbox's history, and the other half is delivered to the running daemon.

python -m benchmarks.end_to_end [CORPUS]
"""

import sys
from collections import Counter

from benchmarks.mailboxes import contents, fingerprint, just_received, labelled_mail, mailbox
from spamfilterd.home import Home
from spamfilterd.store.store import Store
from tests.support.cli import Daemon, configure, eventually, short_home

MONTH = 30 * 86400


def run(kind: str, mail: list[tuple[bool, bytes]]) -> bool:
    history, later = mail[: len(mail) // 2], [(spam, just_received(raw)) for spam, raw in mail[len(mail) // 2 :]]
    with short_home() as home, mailbox(kind, home) as user:
        for spam, raw in history:
            user.deliver(raw, "Junk" if spam else "INBOX", flags="" if spam else "S", age=MONTH)
        configure(home, main=user)
        with Daemon(home) as daemon, Store(Home(home)) as store:
            daemon.wait_for("watching", seconds=600)
            for _, raw in later:
                user.deliver(raw)
            decided = ("kept", "junked")
            eventually(lambda: sum(store.events.counts(0).get(action, 0) for action in decided) >= len(later), 600)
        found = contents(user)

    expected = Counter((fingerprint(raw), "" if spam else "S") for spam, raw in history)
    expected.update((fingerprint(raw), "") for _, raw in later)
    intact = expected == Counter((name, flags) for name, copies in found.items() for _, flags in copies)
    total = Counter(spam for spam, _ in later)
    junked = Counter(spam for spam, raw in later if any(folder == "Junk" for folder, _ in found[fingerprint(raw)]))
    print(
        f"{kind}: {junked[True]:,} of {total[True]:,} spam in Junk ({junked[True] / total[True]:.2%}), "
        f"{junked[False]} of {total[False]:,} ham ({junked[False] / total[False]:.2%}); "
        f"every message there once with its bytes and flags: {'yes' if intact else 'NO'}"
    )
    return intact and junked[True] >= 0.95 * total[True] and junked[False] <= 0.001 * total[False]


if __name__ == "__main__":
    messages = labelled_mail(sys.argv[1] if sys.argv[1:] else "driverdev")
    results = [run(kind, messages) for kind in ("maildir", "dovecot")]
    sys.exit(not all(results))
