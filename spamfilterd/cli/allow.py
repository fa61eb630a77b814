"""`spamfilterd allow`"""

from spamfilterd.cli.sender_rules import command_for

command = command_for(
    "allow",
    """Never junk mail from these senders, unless it is forged.

    A NUMBER from `spamfilterd log` stands for that message's address. A DOMAIN includes its subdomains.
    --remove also forgets, for good, that you have written to an address.

    \b
    Examples:
      spamfilterd allow billing@example.org 452
      spamfilterd allow --import contacts.vcf
      spamfilterd allow --remove offers@example.com
    """,
)
