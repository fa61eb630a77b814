"""The least that a program could do with a mailbox: `python -m benchmarks.speed.bare fetch|move CONFIG`."""

import os
import queue
import sys
import tomllib
from pathlib import Path


def connect(account: dict):
    from imapclient import IMAPClient

    client = IMAPClient(account["host"], account["port"], ssl=False)
    client.login(account["user"], Path(account["password_file"]).read_text().strip())
    client.select_folder("INBOX")
    return client


def fetch_all(account: dict) -> None:
    client = connect(account)
    uids = client.search()
    for start in range(0, len(uids), 500):
        client.fetch(uids[start : start + 500], ["BODY.PEEK[]"])


def move_on_idle(account: dict) -> None:
    client = connect(account)
    print("watching", flush=True)
    while True:
        if uids := client.search():
            client.move(uids, "Junk")
        client.idle()
        client.idle_check(30)
        client.idle_done()


def move_on_events(account: dict) -> None:
    from watchdog.events import FileCreatedEvent, FileSystemEventHandler
    from watchdog.observers import Observer

    events: queue.SimpleQueue = queue.SimpleQueue()
    handler, observer, root = FileSystemEventHandler(), Observer(), account["maildir"]
    handler.on_created = events.put
    observer.schedule(handler, f"{root}/new", event_filter=[FileCreatedEvent])
    observer.start()
    print("watching", flush=True)
    while path := events.get().src_path:
        os.rename(path, f"{root}/.Junk/new/{os.path.basename(path)}")


if __name__ == "__main__":
    table = tomllib.loads(Path(sys.argv[2]).read_text())["accounts"]["main"]
    (fetch_all if sys.argv[1] == "fetch" else move_on_events if "maildir" in table else move_on_idle)(table)
