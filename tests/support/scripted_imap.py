"""A small IMAP server on loopback, for provider quirks that Dovecot cannot show. It knows only what we send.

Set `script[VERB]` to a function of (session, arguments) to change a command; VERB is such as "IDLE" or "UID COPY".
It returns the tagged reply, or None to go on as usual.
"""

import contextlib
import dataclasses
import re
import shlex
import socket
import socketserver
import threading

from spamfilterd.config import Account


@dataclasses.dataclass
class Box:
    flags: str = ""
    validity: int = 7
    next_uid: int = 1
    messages: dict = dataclasses.field(default_factory=dict)  # UID: (raw, set of flags)

    def add(self, raw, flags=()):
        self.messages[self.next_uid] = (raw, set(flags))
        self.next_uid += 1
        return self.next_uid - 1


class ScriptedImap(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, capabilities="IDLE MOVE UIDPLUS", folders=None, separator="/"):
        """`folders` maps each name, as the server spells it, to its LIST flags."""
        super().__init__(("127.0.0.1", 0), Session)
        self.capabilities, self.separator = capabilities, separator
        self.boxes = {name: Box(flags) for name, flags in (folders or {"INBOX": "", "Junk": ""}).items()}
        self.permanent_flags = r"\Seen \Answered \Flagged \Deleted \Draft \*"
        self.script = {}
        self.heard = []
        self.sessions = []
        self.account = Account(
            host="127.0.0.1", port=self.server_address[1], tls="none", user="ann", password_command="echo secret"
        )
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def box(self, name):
        return next((box for known, box in self.boxes.items() if known.upper() == name.upper()), None)

    def contents(self, name):
        return list(self.box(name).messages.values())

    def close(self):
        self.shutdown()
        self.server_close()
        for session in self.sessions:
            session.hang_up()


class Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.server.sessions.append(self)
        self.box = None
        with contextlib.suppress(OSError):
            self.say("* OK ready")
            for line in self.rfile:
                tag, _, command = line.decode("latin-1").strip().partition(" ")
                self.server.heard.append(command)
                verb, arguments = re.match(r"((?:UID )?\w*) ?(.*)", command).groups()
                scripted = self.server.script.get(verb, lambda *_: None)(self, arguments)
                usual = getattr(self, "do_" + verb.lower().replace(" ", "_"), lambda _: "BAD unknown command")
                self.say(f"{tag} {scripted or usual(arguments) or 'OK done'}")

    def say(self, line):
        self.wfile.write((line if isinstance(line, bytes) else line.encode("latin-1")) + b"\r\n")

    def hang_up(self):
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def go_silent(self, _=None):
        """As after a NAT has forgotten the connection."""
        self.rfile.read()

    def uids(self, text):
        last = max(self.box.messages, default=0)
        spans = [[last if end == "*" else int(end) for end in part.split(":")] for part in text.split(",")]
        return [uid for uid in self.box.messages if any(min(span) <= uid <= max(span) for span in spans)]

    def do_capability(self, _):
        self.say(f"* CAPABILITY IMAP4rev1 {self.server.capabilities}".strip())

    def do_noop(self, _):
        if self.box and len(self.box.messages) > self.told:
            self.say(f"* {len(self.box.messages)} EXISTS")
        self.told = len(self.box.messages) if self.box else 0

    do_login = do_subscribe = do_logout = do_noop

    def do_list(self, arguments):
        for name, box in self.server.boxes.items():
            self.say(f'* LIST ({box.flags}) "{self.server.separator}" {{{len(name)}}}\r\n{name}')
            if "RETURN (STATUS" in arguments:
                self.say_status(name, box)

    def do_create(self, arguments):
        self.server.boxes[shlex.split(arguments)[0]] = Box()

    def do_select(self, arguments):
        self.box = self.server.box(shlex.split(arguments)[0])
        if not self.box:
            return "NO no such folder"
        self.told = len(self.box.messages)
        self.say(f"* {self.told} EXISTS\r\n* OK [UIDVALIDITY {self.box.validity}] .")
        self.say(f"* OK [PERMANENTFLAGS ({self.server.permanent_flags})] .")
        return self.say(f"* OK [UIDNEXT {self.box.next_uid}] .")

    do_examine = do_select

    def do_status(self, arguments):
        box = self.server.box(shlex.split(arguments)[0])
        return self.say_status("box", box) if box else "NO no such folder"

    def say_status(self, name, box):
        unseen = sum("\\Seen" not in flags for _, flags in box.messages.values())
        counts = f"UIDVALIDITY {box.validity} UIDNEXT {box.next_uid} MESSAGES {len(box.messages)} UNSEEN {unseen}"
        self.say(f"* STATUS {{{len(name)}}}\r\n{name} ({counts})")

    def do_idle(self, _):
        self.say("+ idling")
        self.rfile.readline()

    def do_uid_search(self, arguments):
        found = list(self.box.messages)
        if arguments.startswith("UID "):
            found = self.uids(arguments[4:])
        elif arguments != "ALL":
            ends = [len(found) if end == "*" else int(end) for end in arguments.split(":")]
            found = found[min(ends) - 1 : max(ends)]
        self.say(" ".join(["* SEARCH", *map(str, found)]))

    def do_uid_fetch(self, arguments):
        for uid in self.uids(arguments.split()[0]):
            raw, flags = self.box.messages[uid]
            body = b"BODY[]<0> {%d}\r\n%s " % (len(raw), raw) if "BODY.PEEK[]" in arguments else b""
            rest = f'FLAGS ({" ".join(flags)}) INTERNALDATE " 2-Jan-2026 10:00:00 +0100" UID {uid})'
            self.say(b"* 1 FETCH (" + body + rest.encode())

    def do_uid_store(self, arguments):
        uids, change, flag = arguments.split()
        for uid in self.uids(uids):
            (set.add if change[0] == "+" else set.discard)(self.box.messages[uid][1], flag.strip("()"))

    def do_uid_copy(self, arguments):
        uids, name = shlex.split(arguments)
        uids, target = self.uids(uids), self.server.box(name)
        copies = [target.add(*self.box.messages[uid]) for uid in uids]
        if copies and "UIDPLUS" in self.server.capabilities:
            return f"OK [COPYUID {target.validity} {','.join(map(str, uids))} {copies[0]}:{copies[-1]}] done"
        return None

    def do_uid_move(self, arguments):
        reply = self.do_uid_copy(arguments)
        for uid in self.uids(arguments.split()[0]):
            del self.box.messages[uid]
        return reply

    def do_uid_expunge(self, arguments):
        for uid in self.uids(arguments):
            if "\\Deleted" in self.box.messages[uid][1]:
                del self.box.messages[uid]
