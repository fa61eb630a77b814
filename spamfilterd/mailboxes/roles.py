"""What each folder is for: by its special-use flags (RFC 6154), then by its name, then by its parent.

A `junk`, `unsure` or `watch` setting that cannot be met raises MailboxError.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes import folder_names
from spamfilterd.mailboxes.error_text import one_line
from spamfilterd.mailboxes.interface import Folder, Role

INBOX = "INBOX"

Listing = Mapping[str, Collection[str]]  # each folder's name, and its LIST flags in lower case

_BY_FLAG = {
    "\\trash": Role.TRASH,
    "\\junk": Role.JUNK,
    "\\spam": Role.JUNK,
    "\\sent": Role.SENT,
    "\\drafts": Role.IGNORED,
    "\\all": Role.ARCHIVE_OF_ALL,
    "\\allmail": Role.ARCHIVE_OF_ALL,
    "\\flagged": Role.IGNORED,
    "\\starred": Role.IGNORED,
    "\\important": Role.IGNORED,
    "\\scheduled": Role.IGNORED,
    "\\snoozed": Role.IGNORED,
    "\\archive": Role.ORDINARY,
}
_JUNK_NAMES = (*folder_names.JUNK, *folder_names.BULK, *folder_names.CAUGHT)
_BY_NAME = {
    **dict.fromkeys(folder_names.IGNORED, Role.IGNORED),
    **dict.fromkeys(folder_names.ALL_MAIL, Role.ARCHIVE_OF_ALL),
    **dict.fromkeys(folder_names.SENT, Role.SENT),
    **dict.fromkeys(_JUNK_NAMES, Role.JUNK),
    **dict.fromkeys(folder_names.TRASH, Role.TRASH),
}
# Special folders may sit one level down in these. offlineimap writes the separator as a dot.
_CONTAINER = re.compile(r"(inbox|\[gmail\]|\[google mail\])[/.]")


def assign(listing: Listing, junk: str | None = None, unsure: str | None = None) -> list[Folder]:
    """The folders that can hold mail, the inbox first. `junk` and `unsure` are the user's own choices."""
    settled = _outranked(listing) | ({_find(listing, junk): Role.JUNK} if junk else {})
    if target := unsure_target(listing, junk, unsure):
        settled[target] = Role.UNSURE
    return [
        Folder(name, _role(name, listing, settled))
        for name in sorted(listing, key=lambda name: (name != INBOX, name))
        if holds_mail(listing[name])
    ]


def junk_choices(listing: Listing, junk: str | None = None, unsure: str | None = None) -> list[str]:
    """The folders that spam may go to, the best first. If there is only one, it may not exist yet."""
    if junk:
        return [_target(listing, "junk", junk, "spam")]
    candidates = [folder.name for folder in assign(listing, None, unsure) if folder.role is Role.JUNK]
    flagged = [name for name in candidates if _flagged_role(listing[name]) is Role.JUNK]
    named = [name for known in _JUNK_NAMES for name in candidates if _bare(name) == known]
    return [*flagged, *named] or ["Junk"]


def unsure_target(listing: Listing, junk: str | None, unsure: str | None) -> str | None:
    """Where unsure mail goes, if anywhere. The folder may not exist yet."""
    if not unsure:
        return None
    target = _target(listing, "unsure", unsure, "unsure mail")
    is_junk = _flagged_role(listing.get(target, ())) is Role.JUNK or _bare(target) in folder_names.JUNK
    if is_junk or (junk and _fold(target) == _fold(_find(listing, junk))):
        raise MailboxError(f'"{one_line(target)}" is for spam; set `unsure` to a folder of its own')
    return target


def _target(listing: Listing, setting: str, name: str, what: str) -> str:
    """The folder that a setting names, if mail may be moved there."""
    target = _find(listing, name)
    if _role(target, listing, {}) in (Role.INBOX, Role.TRASH, Role.SENT, Role.ARCHIVE_OF_ALL):
        raise MailboxError(f'{what} cannot go to "{one_line(target)}"; set `{setting}` to a folder of its own')
    if any(level in ("", ".", "..") for level in target.split("/")) or not target.isprintable():
        examples = f'"{setting.title()}" or "Filtered/{setting.title()}"'
        raise MailboxError(f'"{one_line(name)}" is no folder name; set `{setting}` to one such as {examples}')
    return target


def watched(folders: Iterable[Folder], patterns: Iterable[str]) -> list[str]:
    """The inbox and ordinary folders that match. Only * and ? are wildcards, since names such as [Gmail] are common."""
    roles = dict(folders)
    found: dict[str, None] = {}
    for pattern in patterns:
        expression = re.compile(re.escape(_fold(pattern)).replace(r"\*", ".*").replace(r"\?", "."))
        matches = [pattern] if pattern in roles else [name for name in roles if expression.fullmatch(_fold(name))]
        usable = [name for name in matches if roles[name] in (Role.INBOX, Role.ORDINARY)]
        if not usable and "*" not in pattern and "?" not in pattern:
            choices = ", ".join([name for name in roles if roles[name] in (Role.INBOX, Role.ORDINARY)][:12])
            cause = "is not a folder for incoming mail" if matches else "does not exist"
            raise MailboxError(f'the folder "{one_line(pattern)}" {cause}; set `watch` from: {one_line(choices)}')
        found |= dict.fromkeys(usable)
    return list(found)


def flags_implied(host: str, name: str) -> set[str]:
    """The special-use flag that this provider's folder has in effect, whether or not the server sends it."""
    uses_bulk = f".{host.lower()}".endswith((".yahoo.com", ".aol.com", ".yahoo.co.jp", ".att.net"))
    return {"\\junk"} if uses_bulk and _fold(name) in folder_names.BULK else set()


def holds_mail(flags: Collection[str]) -> bool:
    return "\\noselect" not in flags and "\\nonexistent" not in flags


def role_by_name(name: str) -> Role | None:
    """The role that a top-level folder would have for its name alone."""
    return _BY_NAME.get(_bare(name))


def _outranked(listing: Listing) -> dict[str, Role]:
    """The roles of folders that are named like Junk, beside a folder with a better claim to be it.

    Bulk is then the user's own. A second Spam or Junk may hold spam or not, so it teaches nothing.
    """
    flagged = {name: _flagged_role(flags) for name, flags in listing.items() if holds_mail(flags)}
    named = {name: _bare(name) for name, role in flagged.items() if not role and _bare(name) in _JUNK_NAMES}
    is_marked = Role.JUNK in flagged.values()
    outranked = dict.fromkeys(named, Role.IGNORED) if is_marked else {}
    if is_marked or any(bare in folder_names.JUNK for bare in named.values()):
        outranked |= {name: Role.ORDINARY for name, bare in named.items() if bare in folder_names.BULK}
    return outranked


def _role(name: str, listing: Listing, settled: Mapping[str, Role]) -> Role:
    if name == INBOX:
        return Role.INBOX
    if name in settled:
        return settled[name]
    if flagged := _flagged_role(listing.get(name, ())):
        return flagged
    parent, _, leaf = name.rpartition("/")
    if "/" not in _bare(name):
        return role_by_name(name) or (Role.IGNORED if _is_provider_view(name, listing) else Role.ORDINARY)
    inherited = _role(parent, listing, settled)
    if inherited not in (Role.ORDINARY, Role.ARCHIVE_OF_ALL, Role.UNSURE):
        return inherited
    # Further down a name proves less. Archive/Spam may hold spam or mail about spam, so it teaches nothing.
    named = role_by_name(leaf)
    if named is Role.JUNK:
        return Role.IGNORED
    return named if named in (Role.TRASH, Role.SENT) else Role.ORDINARY


def _is_provider_view(name: str, listing: Listing) -> bool:
    if _fold(name).startswith(("[gmail]", "[google mail]")):
        return True
    if name == "Labels":  # Proton Bridge shows each labelled message there a second time
        return "\\noselect" in listing.get("Labels", ()) and "\\noselect" in listing.get("Folders", ())
    return _fold(name) in folder_names.EXCHANGE and "Calendar" in listing and "Contacts" in listing


def _flagged_role(flags: Collection[str]) -> Role | None:
    return next((role for flag, role in _BY_FLAG.items() if flag in flags), None)


def _find(listing: Listing, name: str) -> str:
    """The listed folder that the user means, or else the name as it is."""
    if name in listing:
        return name
    spellings = (_fold(name), _fold(name).replace(".", "/"), _bare(name).replace(".", "/"))
    return next((listed for spelling in spellings for listed in listing if _fold(listed) == spelling), name)


def _bare(name: str) -> str:
    folded = _fold(name)
    container = _CONTAINER.match(folded)
    return folded[container.end() :] if container else folded


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
