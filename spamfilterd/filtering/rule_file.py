"""Adds senders to the user's rules and takes them out, keeping the rest of the file as it was written.

Only plain rules are edited: those that allow or block by `sender` alone or by `domain` alone.
After a failure, which is a UserError or an OSError, the file is as it was.
"""

import codecs
import os
import re
import tomllib
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array

from spamfilterd.errors import UserError
from spamfilterd.filtering.rules import Rule, Rules, Side, load_rules, normalised, rules_in
from spamfilterd.filtering.senders import Sender
from spamfilterd.home import Home
from spamfilterd.locks import locked
from spamfilterd.wholefile import written_whole

OPPOSITE: dict[Side, Side] = {"allow": "block", "block": "allow"}
_OPENING = "# Your rules for spamfilterd. `spamfilterd allow` and `block` edit this file, and so can you.\n"
_EMPTIED = "# spamfilterd: emptied"


class Edit(NamedTuple):
    added: list[Sender]
    removed: list[Sender]


def senders_of(rule: Rule) -> list[Sender]:
    """Those that it names, if it is a plain rule."""
    if rule.action == "nudge" or rule.list_id or rule.subject or rule.header or (rule.sender and rule.domain):
        return []
    if rule.sender:
        return [Sender("sender", value) for value in normalised("sender", rule.sender)]
    return [Sender("domain", value) for value in normalised("domain", rule.domain)]


def listed(rules: Rules, side: Side) -> set[Sender]:
    return {sender for rule in rules.rule if rule.action == side for sender in senders_of(rule)}


def add_senders(home: Home, side: Side, senders: Sequence[Sender]) -> Edit:
    """Also takes them off the other side."""
    return _edit(home, side, add=senders, remove=senders)


def remove_senders(home: Home, side: Side, senders: Sequence[Sender]) -> Edit:
    return _edit(home, OPPOSITE[side], add=[], remove=senders)


def _edit(home: Home, side: Side, add: Sequence[Sender], remove: Sequence[Sender]) -> Edit:
    """Adds to `side`, and removes from its opposite."""
    with locked(home, "rules"):
        rules = load_rules(home.rules)
        own, other = listed(rules, side), listed(rules, OPPOSITE[side])
        edit = Edit([s for s in dict.fromkeys(add) if s not in own], [s for s in dict.fromkeys(remove) if s in other])
        if not edit.added and not edit.removed:
            return edit
        path = Path(home.rules).resolve()  # it may be a link into the user's dotfiles
        old = path.read_bytes() if path.exists() else _OPENING.encode()
        try:
            document = tomlkit.parse(re.sub("\r\n?", "\n", old.decode("utf-8-sig")))
        except TOMLKitError as error:
            raise UserError(f"cannot edit {home.rules}: {error}; make the change by hand") from error
        tables = document.get("rule", AoT([]))
        if not isinstance(tables, AoT):
            raise UserError(f"cannot edit {home.rules} as it is laid out; start each rule with [[rule]]")
        text = _edited(document, list(zip(rules.rule, tables, strict=True)), side, edit)
        if not _reads_as(text, {side: own | set(add), OPPOSITE[side]: other - set(remove)}):
            raise UserError(f"cannot edit {home.rules} as it is laid out; make the change by hand")
        bom = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
        _replace(path, bom + (text.replace("\n", "\r\n") if b"\r\n" in old else text).encode())
    return edit


def _edited(document: tomlkit.TOMLDocument, tables: list[tuple[Rule, Any]], side: Side, edit: Edit) -> str:
    removed = set(edit.removed)
    for rule, table in tables:
        if rule.action != side and not removed.isdisjoint(senders := senders_of(rule)):
            _remove(table, senders, removed)
    new_rules = ""
    for key in ("sender", "domain"):
        if not (values := [sender.value for sender in edit.added if sender.key == key]):
            continue
        name = f"{side}ed {key}s"
        ours = (table for rule, table in tables if (rule.name, rule.action) == (name, side) and senders_of(rule))
        if (array := next((table[key] for table in ours if isinstance(table.get(key), Array)), None)) is not None:
            array.extend(values)
        else:
            lines = "".join(f"    {tomlkit.string(value).as_string()},\n" for value in values)
            new_rules += f'\n[[rule]]\nname = "{name}"\naction = "{side}"\n{key} = [\n{lines}]\n'
    text = re.sub(rf"(?m)^.*{_EMPTIED}$\n?", "", tomlkit.dumps(document))
    return text.rstrip("\n") + "\n" + new_rules if new_rules else text


def _remove(table: Any, senders: list[Sender], removed: Collection[Sender]) -> None:
    values = table[senders[0].key]
    if any(sender not in removed for sender in senders):
        for index in reversed([index for index, sender in enumerate(senders) if sender in removed]):
            del values[index]
        return
    # Deleting the table would delete the comments below it, which are about the next rule.
    for key in list(table):
        del table[key]
    table.trivia.comment = "\n".join([_EMPTIED, *re.findall(r"(?m)^[ \t]*(#.*)", values.as_string())])


def _reads_as(text: str, expected: dict[Side, set[Sender]]) -> bool:
    try:
        rules = rules_in(tomllib.loads(text), "")
    except tomllib.TOMLDecodeError, UserError:
        return False
    return all(listed(rules, side) == senders for side, senders in expected.items())


def _replace(path: Path, content: bytes) -> None:
    os.makedirs(path.parent, mode=0o700, exist_ok=True)
    with written_whole(path) as file:
        file.write(content)
        with suppress(FileNotFoundError):
            os.fchmod(file.fileno(), path.stat().st_mode & 0o777)
