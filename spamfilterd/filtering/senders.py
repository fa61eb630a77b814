"""Reads the senders that `allow` and `block` are given: typed, or from a SpamAssassin or vCard file.

What cannot be read raises UserError. An entry of a file that cannot be used is left out, and reported.
"""

import glob
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
lazy import quopri

from spamfilterd.errors import UserError
from spamfilterd.filtering.rules import ADDRESS, Rule, Side
from spamfilterd.message.display import printable
from spamfilterd.message.headers import addresses

_FILE_LIMIT = 200_000_000  # characters; photos make an address book large
_SIDES: dict[str, Side] = {"white": "allow", "welcome": "allow", "black": "block", "block": "block"}
_SETTING = re.compile(r"(un)?(white|welcome|black|block)list_(from|from_rcvd|from_dkim|from_spf|auth)")
_VCARD_START = re.compile(r"^\W*BEGIN:VCARD\s*$", re.IGNORECASE | re.MULTILINE)
# RFC 6350 3.3: an optional group, the name, parameters that may be quoted, and the value.
_VCARD_EMAIL = re.compile(r'\s*(?:[\w-]+\.)?EMAIL((?:;(?:"[^"]*+"|[^":])*+)?):(.*)', re.IGNORECASE)


class Sender(NamedTuple):
    """One value of a rule's `sender` or `domain`, in lower case."""

    key: Literal["sender", "domain"]
    value: str

    def __str__(self) -> str:
        return printable(self.value if self.key == "sender" else f"anyone at {self.value}")

    @property
    def example(self) -> str:
        """An address that it matches."""
        return self.value if self.key == "sender" else f"anyone@{self.value}"


class Imported(NamedTuple):
    senders: dict[Side, list[Sender]]  # a vCard file's stand on both sides
    left_out: list[str]  # each names its line and the reason


def rules_for(side: Side, senders: Sequence[Sender]) -> list[Rule]:
    """One for the addresses and one for the domains, where there are any."""
    named, domains = (tuple(sender.value for sender in senders if sender.key == key) for key in ("sender", "domain"))
    return [*([Rule(side, sender=named)] if named else []), *([Rule(side, domain=domains)] if domains else [])]


def parse_sender(text: str) -> Sender:
    """An address, which may have wildcards or a display name, or a domain."""
    bare = text.strip().lower().removeprefix("mailto:")
    if "<" in bare and len(found := addresses(bare)) == 1:
        bare = found[0]
    local, _, domain = bare.rpartition("@")
    domain = _in_ascii(domain.rstrip("."))
    if not local and "." in domain and re.fullmatch(r"\*?\.?[\w-]+(\.[\w-]+)*", domain):
        return Sender("domain", domain.lstrip("*."))
    if not ADDRESS.fullmatch(address := f"{local}@{domain}"):
        raise UserError(f"{text!r} is not one address or domain; write name@example.org or example.org")
    if not re.search(r"\w", address):
        raise UserError(f"{text!r} would match everyone")
    return Sender("sender", address)


def exact_sender(address: str) -> Sender:
    """An address that someone else chose, in which * is no wildcard."""
    if not ADDRESS.fullmatch(address):
        raise UserError(f"no rule can name the address {address!r}; name its domain instead")
    return Sender("sender", glob.escape(address.lower()))


def _in_ascii(domain: str) -> str:
    """As mail carries it."""
    try:
        return domain if domain.isascii() else domain.encode("idna").decode()
    except UnicodeError:
        return domain


def import_senders(path: str) -> Imported:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read(_FILE_LIMIT)
        if file.read(1):
            raise UserError(f"{path} is over {_FILE_LIMIT // 1_000_000} MB; export the contacts without photos")
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8")
    imported = _read_vcards(text) if _VCARD_START.search(text) else _read_spamassassin(text)
    if not any(imported.senders.values()) and not imported.left_out:
        raise UserError(
            f"{path} has no vCard with an e-mail address, and no SpamAssassin line such as "
            "`welcomelist_from name@example.org`"
        )
    return imported


def _read_vcards(text: str) -> Imported:
    senders, left_out = [], []
    for number, line in _unfolded(text):
        if not (email := _VCARD_EMAIL.match(line)) or not email[2].strip():
            continue
        value = email[2]
        if "quoted-printable" in email[1].lower():  # vCard 2.1, from phones
            value = quopri.decodestring(value.encode()).decode(errors="replace")
        try:
            sender = parse_sender(value)
            if sender.key == "domain":
                raise UserError(f"{value!r} is not an address")
            senders.append(exact_sender(sender.value))
        except UserError as error:
            left_out.append(f"line {number}: {error}")
    return Imported({"allow": senders, "block": senders}, left_out)


def _unfolded(text: str) -> Iterator[tuple[int, str]]:
    """Each logical line, with the number of its first physical one."""
    start, pieces = 1, [""]
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith((" ", "\t")):
            pieces.append(line[1:])
        elif pieces[-1].endswith("=") and "quoted-printable" in pieces[0].lower():
            pieces[-1:] = [pieces[-1][:-1], line]
        else:
            yield start, "".join(pieces)
            start, pieces = number, [line]
    yield start, "".join(pieces)


def _read_spamassassin(text: str) -> Imported:
    listed: dict[Sender, set[Side]] = {}
    left_out = []
    for number, line in enumerate(text.split("\n"), 1):
        name, *patterns = re.split(r"(?<!\\)#", line)[0].replace("\\#", "#").replace(",", " ").split() or [""]
        if name.lower() == "include":
            left_out.append(f"line {number}: `include` is not followed; import that file too")
        if not (setting := _SETTING.fullmatch(name.lower().replace("-", "_"))):
            continue
        if setting[3] != "from":
            left_out.append(f"line {number}: {name} asks for proof of the sender, which an allow rule does not")
            continue
        for pattern in patterns:
            try:
                sides = listed.setdefault(_from_pattern(pattern), set())
            except UserError as error:
                left_out.append(f"line {number}: {error}")
                continue
            (sides.discard if setting[1] else sides.add)(_SIDES[setting[2]])
    by_side = {side: [sender for sender, sides in listed.items() if side in sides] for side in _SIDES.values()}
    return Imported(by_side, left_out)


def _from_pattern(pattern: str) -> Sender:
    """SpamAssassin matches a pattern against the whole address, and its only wildcards are * and ?."""
    if "@" not in pattern and pattern.startswith("*"):
        pattern = f"*@{pattern}"
    sender = parse_sender(pattern.replace("[", "[[]"))
    if sender.key == "domain":
        raise UserError(f"{pattern!r} matches no address in SpamAssassin; for a domain, write *@{sender.value}")
    return sender
