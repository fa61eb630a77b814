"""What is known of the big providers. Data only: nothing here touches the network."""

from typing import NamedTuple


class Preset(NamedTuple):
    title: str
    host: str
    domains: str  # space-separated
    login_note: str
    junk_note: str  # why its own Junk folder is a risky place for a filter's mistakes
    port: int | None = None
    tls: str = "implicit"
    needs_token: bool = False
    needs_ca_file: bool = False
    own_folder: str = "Suspected spam"
    unsure_folder: str = "Unsure"


PRESETS = {
    "gmail": Preset(
        "Gmail",
        "imap.gmail.com",
        "gmail.com googlemail.com",
        "Gmail wants an app password, not your usual one. With 2-Step Verification on, make one at "
        "https://myaccount.google.com/apppasswords",
        "Gmail deletes what has been in Spam for 30 days, and may take a move there as a spam report to Google.",
    ),
    "outlook": Preset(
        "Outlook",
        "outlook.office365.com",
        "outlook.com outlook.de outlook.fr hotmail.com hotmail.co.uk hotmail.de hotmail.fr live.com live.co.uk msn.com",
        "Outlook takes no password, only OAuth2.",
        "Outlook deletes what has been in Junk for some weeks.",
        needs_token=True,
    ),
    "icloud": Preset(
        "iCloud",
        "imap.mail.me.com",
        "icloud.com me.com mac.com",
        "iCloud wants an app-specific password. Make one at https://account.apple.com under Sign-In and Security.",
        "iCloud deletes what has been in Junk for 30 days, and may take a move there as a spam report to Apple.",
    ),
    "yahoo": Preset(
        "Yahoo",
        "imap.mail.yahoo.com",
        "yahoo.com yahoo.co.uk yahoo.ca yahoo.de yahoo.fr ymail.com rocketmail.com",
        "Yahoo wants an app password. Make one in your account's security settings.",
        "Yahoo deletes what has been in its spam folder for some weeks.",
    ),
    "fastmail": Preset(
        "Fastmail",
        "imap.fastmail.com",
        "fastmail.com fastmail.fm",
        "Fastmail wants an app password with IMAP access. Make one in Settings, under Privacy & Security.",
        "Fastmail deletes what has been in Spam for some weeks, and its own filter may learn from that folder.",
    ),
    "proton": Preset(
        "Proton Bridge",
        "127.0.0.1",
        "proton.me protonmail.com protonmail.ch pm.me",
        "Proton Mail Bridge must be running. Use the password that Bridge shows, and export its TLS certificate in "
        "its advanced settings.",
        "Proton can be set to delete what has been in Spam for 30 days, and may learn from a move there.",
        port=1143,
        tls="starttls",
        needs_ca_file=True,
        own_folder="Folders/Suspected spam",
        unsure_folder="Folders/Unsure",
    ),
}


def provider_of(address: str, host: str | None) -> str | None:
    """A host that is given decides: the address may be served from elsewhere, and loopback may be any server."""
    if host:
        return next((name for name, preset in PRESETS.items() if host.lower() == preset.host and not preset.port), None)
    domain = address.rpartition("@")[2].lower()
    return next((name for name, preset in PRESETS.items() if domain in preset.domains.split()), None)
