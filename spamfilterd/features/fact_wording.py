"""Says each fact in words. The words may hold text from the mail, so make them printable. Nothing here fails."""

from spamfilterd.features.facts import claimed_brand
from spamfilterd.message.authentication import Authentication
from spamfilterd.message.cleaning import clean
from spamfilterd.message.record import Message
from spamfilterd.message.sender import split_sender

_DOMAINS = {
    "unknown": "a domain that is not known",
    "passing": "a little-known domain",
    "lasting": "an established domain",
    "popular": "a well-known domain",
    "free_mail": "a free-mail provider",
    "free_host": "a host that anyone can use",
    "shortener": "a link shortener",
    "bulk_mailer": "a bulk mailer",
    "own": "the sender's own domain",
    "only-own": "the sender's own domain alone",
    "namesake": "an established domain of the sender's name",
    "throwaway": "a top-level domain where few sites last",
    "bare-address": "a bare IP address",
}
_FIXED = {
    "no-address": "From holds no address",
    "throwaway-suffix": "from a top-level domain where few sites last",
    "random-host": "the sender's domain looks random",
    "random-mailbox": "the address looks random",
    "long-mailbox": "the address is long",
    "mailbox-in-domain": "the address repeats its domain",
    "no-name": "From holds no name",
    "name-in-domain": "the name matches the domain",
    "name-in-mailbox-only": "the name is in the address, but not in its domain",
    "mailbox-spells-name": "the address spells out the name, at an unrelated domain",
    "named-in:signature": "the message repeats the sender's name",
    "named-in:subject": "the subject names the firm or person in the address",
    "named-in:text": "the text names the firm or person in the address",
    "named-in:links": "a link names the firm or person in the address",
    "name-odd-signs": "the name has odd signs in it",
    "name-disguised": "the name has disguised letters",
    "unproven-domain": "from a known domain, though without proof",
    "unauthenticated": "your server could not confirm the sender",
    "authentication:unconfirmed": "nothing passed for the sender's domain",
    "authentication:failed": "DKIM or SPF failed",
    "authentication:refuted": "DMARC failed",
    "reply-to-free-mail": "replies go to a free-mail address",
    "reply-to-elsewhere": "replies go to another domain",
    "sent-by-another": "bounces go to another domain",
    "header:list-unsubscribe": "it offers to unsubscribe",
    "header:list-unsubscribe-post": "it offers to unsubscribe in one click",
    "header:feedback-id": "it takes part in complaint reporting",
    "header:automatic": "it says that a program sent it",
    "header:priority": "it sets its own priority",
    "parts:both": "it has both HTML and plain text",
    "parts:html": "it is HTML alone",
    "parts:plain": "it has no HTML",
    "links:none": "it has no links",
    "hidden-text": "it hides text",
    "image-only": "it is an image without text",
    "disguised-text": "the text has disguised letters",
    "attached-page": "a web page is attached",
    "misleading-link": "a link shows one site and goes to another",
    "subject-disguised": "the subject has disguised letters",
    "subject-has-address": "the subject holds an address",
    "subject-in-capitals": "the subject is in capitals",
    "reply-to-nothing": "the subject says it is a reply or a forward, and no header does",
    "conversation": "it is a reply that quotes, or one on a list",
    "several-recipients": "To and Cc hold several addresses, or one twice",
    "no-recipient": "it is addressed to nobody, or to its sender",
}


def describe_fact(fact: str, message: Message) -> str:
    name, _, value = fact.partition(":")
    match name:
        case _ if fact in _FIXED:
            return _FIXED[fact]
        case "standing":
            return f"{'signed by' if message.authentication is Authentication.PASSED else 'from'} {_DOMAINS[value]}"
        case "links":
            return f"links to {_DOMAINS[value]}"
        case "link":
            return f"links to {value}"
        case "suffix":
            return f"from a domain under {value}"
        case "sent-by":
            return f"sent through {value}"
        case "name-claims-brand":
            claim = claimed_brand(clean(split_sender(message.sender).name, len(message.sender)))
            return f"the name says {claim or 'a known brand'} and the address does not"
    return f"it has {message.link_count} link{'s' * (message.link_count != 1)}"
