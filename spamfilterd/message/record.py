"""What a reader sees of one message. This is the stored form of an example, so every field is bounded."""

import msgspec

from spamfilterd.message.authentication import Authentication


class Message(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    subject: str = ""  # decoded, without other filters' tags
    text: str = ""  # the visible text
    ending: str = ""  # the end of a text that is longer than `text` holds
    links: str = ""  # link and image targets, one a line
    link_count: int = 0  # of all the distinct ones; 0 too in a message stored before they were counted
    sender: str = ""  # From, decoded: name and address
    reply_to: str = ""
    return_path: str = ""
    agent: str = ""  # Sender
    list_id: str = ""
    recipients: str = ""  # To and Cc
    message_id: str = ""
    mailer: str = ""  # X-Mailer or User-Agent
    authentication: Authentication = Authentication.UNCHECKED  # of the From address, by the receiving server
    disguised: bool = False  # the subject had styled, look-alike or invisible letters
    route: str = ""  # the two earliest Received fields, without their dates
    header_names: str = ""  # lower case, in order, space-separated; no verdict headers
    structure: str = ""  # MIME types, attachment extensions and marks such as hidden text, space-separated

    def unchecked(self) -> Message:
        """The same message without authentication results."""
        return msgspec.structs.replace(self, authentication=Authentication.UNCHECKED)
