"""Made-up mail in today's style, for the demo: shops and a bank, and spam that copies their words and signs itself."""

from email.header import Header

_WANTED = (
    (
        "Larkspur Outdoor <news@mail.larkspuroutdoor.example>",
        "Final hours: 30% off boots and jackets",
        "Our autumn sale ends at midnight. Shop boots, jackets and gifts, with free shipping on orders over $50. "
        "View in browser. Manage your preferences or unsubscribe. Privacy policy. All rights reserved.",
    ),
    (
        "Millbrook Books <orders@millbrookbooks.example>",
        "Your order #20418 has shipped",
        "Good news: your order is on its way, and should arrive on Thursday. Subtotal $31.00. Shipping $4.50. "
        "Total $35.50. Track your package or start a return in your order history.",
    ),
    (
        "Harbour Savings <no-reply@alerts.harboursavings.example>",
        "Your sign-in code is 402918",
        "Enter this code to finish signing in. It expires in 10 minutes. If you did not request it, you can "
        "ignore this email.",
    ),
)
_SPAM = (
    (
        "PayPal Billing <paypalbilling@xqzvtrk4m9.example>",
        "Your account has been limited",
        "Dear customer, we could not verify your payment. Confirm your details within 24 hours, or your account "
        "will be suspended. Click here to restore access.",
    ),
    (
        "\U0001d5e5\U0001d5f2\U0001d604\U0001d5ee\U0001d5ff\U0001d5f1\U0001d600 #kTq <hjkwqzpt@brightdealz.example>",
        "Your free tool set is waiting",
        "Congratulations! You have been chosen to receive a 170-piece tool set. Answer a short survey to claim "
        "your reward. This offer expires today.",
    ),
    (
        "Joint Relief <joint_relief@vitalkneez.example>",
        "This morning ritual ends knee pain",
        "Doctors are stunned by this simple trick, which restores your joints in just days. Watch the short video "
        "before it is taken down.",
    ),
)


def with_modern_mail(mail: dict[str, list[bytes]]) -> dict[str, list[bytes]]:
    """The demo's mail, with these among the new messages."""
    return mail | {
        "new/ham": mail["new/ham"] + [_message(*each, pages=("", "account", "help", "privacy")) for each in _WANTED],
        "new/spam": mail["new/spam"] + [_message(*each, pages=("claim",)) for each in _SPAM],
    }


def _message(sender: str, subject: str, text: str, pages: tuple[str, ...]) -> bytes:
    """Wanted or not, each passes DKIM for its own domain."""
    name, _, address = sender.removesuffix(">").partition(" <")
    host = address.partition("@")[2]
    links = " ".join(f'<a href="https://{host}/{page}">{page.title() or "Home"}</a>' for page in pages)
    return (
        f"Authentication-Results: mx.example.org; dkim=pass header.d={host}; dmarc=pass header.from={host}\n"
        f"From: {Header(name).encode()} <{address}>\nTo: you@example.org\nSubject: {subject}\n"
        f"Message-ID: <1@{host}>\nContent-Type: text/html; charset=utf-8\n\n<p>{text}</p><p>{links}</p>\n"
    ).encode()
