"""Knows what servers, filters and mail programs add to a message, which the model must not learn from."""

import re
from functools import lru_cache

_ADDED_FIELD = re.compile(
    "|".join(
        (
            # Verdicts, ours among them.
            r".*(?:spam|virus|scan|junk|phish|bogo|crm114|bayes|antiabuse|filter).*",
            r"x-(?:ms-exchange|ms-office365|ms-publictraffic|ms-traffic|microsoft|forefront|exchange|eop|sid-).*",
            r"x-(?:amavis|assp|barracuda|cmae|cm-|greylist|ironport|klms|mimecast|pmx|proofpoint|pyzor|razor|tm-as|tmase).*",
            r"x-(?:sophos|vade|vr-|ovh-tracer|me-vs|icl-|clx-|ui-out|yahoofiltered|cloudmark|dcc-|quarantine|sanesec).*",
            r"x-(?:text-classification|popfile-link|hashcash|score|message-info|message-delivery)",
            # Delivery, which differs between procmail's copy and the server's.
            r"(?:x-)?(?:original-)?(?:received|authentication-results|envelope|delivered|delivery|arc-).*",
            r"return-path|x-original-to|x-apparently-to|original-recipient|x-resolved-to|x-mail-from|x-rcpt-to",
            r"x-(?:sieve|fetchmail|getmail|offlineimap|procmail|gmail-|gm-thrid|gm-msgid|forwarded-(?:to|for)).*",
            # The state of a mail program.
            r"(?:x-)?status|x-(?:uid|uidl|keywords|tuid|imap|imapbase|label|account-key)|content-length|lines",
            r"x-(?:mozilla|evolution|kmail|claws|sylpheed).*",
            # Encoding, which any relay may change. The media type is in Message.structure.
            r"mime-version|content-type|content-transfer-encoding|x-mime-autoconverted",
        )
    )
)

_VERDICT = r"(?:(?:possible|probable|probably|suspected|likely|maybe)[ _-])?(?:spam|junk)(?![a-z])"
_SUBJECT_TAG = re.compile(
    rf"[\[{{(][ *?!]{{0,6}}{_VERDICT}(?:[ -](?:score|detected|mail|low|medium|high))?[\d .,:=/?!*()+-]{{0,20}}[\]}})]:?"
    rf"|[*+#]{{1,8}} ?{_VERDICT}[\d .:=/?()]{{0,20}}[*+#]{{1,8}}:?|^ *+{_VERDICT}:",
    re.IGNORECASE,
)


@lru_cache(maxsize=2048)
def is_senders_field(name: str) -> bool:
    """Takes lower case."""
    return not _ADDED_FIELD.fullmatch(name)


def without_tags(subject: str) -> str:
    lower = subject.lower()
    return _SUBJECT_TAG.sub(" ", subject).strip() if "spam" in lower or "junk" in lower else subject.strip()
