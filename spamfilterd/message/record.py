"""What a reader sees of one message. This is the stored form of an example, so every field is bounded."""

import msgspec


class Message(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    subject: str = ""  # decoded, without other filters' tags
    text: str = ""  # the visible text
    links: str = ""  # link and image targets, one a line
    sender: str = ""  # From, decoded: name and address
    reply_to: str = ""
    return_path: str = ""
    agent: str = ""  # Sender
    list_id: str = ""
    recipients: str = ""  # To and Cc
    message_id: str = ""
    mailer: str = ""  # X-Mailer or User-Agent
    signers: str = ""  # the d= of each DKIM signature, unverified, space-separated
    route: str = ""  # the two earliest Received fields, without their dates
    header_names: str = ""  # lower case, in order, space-separated; no verdict headers
    structure: str = ""  # MIME types, attachment extensions and marks such as hidden text, space-separated
