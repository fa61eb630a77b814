"""`spamfilterd block`"""

from spamfilterd.cli.sender_rules import command_for

command = command_for(
    "block",
    """Junk new mail from these senders.

    A NUMBER from `spamfilterd log` stands for that message's address. A DOMAIN includes its subdomains.

    \b
    Examples:
      spamfilterd block example.com 452
      spamfilterd block --import ~/.spamassassin/user_prefs
      spamfilterd block --list
    """,
)
