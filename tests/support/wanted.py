"""Made-up wanted mail of the kinds that public corpora lack. None of it is in the starter's training."""

import base64

BULK = {
    "sale": (
        "Final hours: 40% off everything, plus FREE shipping!",
        "Don't miss out! Our biggest sale of the year ends at midnight. Save up to 40% on jackets, boots and more, "
        "with free shipping on every order over $50. Use the code SAVE40 at checkout. Shop now. Limited time offer, "
        "while stocks last. You are receiving this email because you signed up on our website. Click here to "
        "unsubscribe or to update your preferences.",
    ),
    "receipt": (
        "Your order #48213 is confirmed",
        "Thank you for your order! We have received your payment of $86.40 by credit card. 2 x Linen pillowcase "
        "$38.00. 1 x Wool throw $42.00. Shipping $6.40. We will email you when your package is on its way. If you "
        "have any questions, please contact our customer service team.",
    ),
    "bank": (
        "Your monthly statement is ready",
        "Dear customer, the statement for your account ending in 4417 is now available. Please sign in to online "
        "banking to view your balance and your minimum payment. For your security we will never ask you to send "
        "your password or personal information by email. Please do not reply to this message.",
    ),
    "code": (
        "Verify your email address",
        "Your verification code is 402918. It expires in 10 minutes. If you did not request it, you can ignore this "
        "email. To keep your account secure, do not share the code with anyone.",
    ),
    "travel": (
        "You've earned 5,000 bonus miles!",
        "Congratulations! You have qualified for an exclusive member offer. Book your next trip by Friday and "
        "receive double miles, with fares from only $59. Claim your reward today. Terms and conditions apply.",
    ),
    "newsletter": (
        "This week: why savings rates are falling",
        "Good morning. This week we look at what lower interest rates mean for your money, how to compare "
        "mortgages, and a reader's question about pensions. Our sponsor is offering a free trial for new members. "
        "Enjoying the newsletter? Forward it to a friend, or become a paid subscriber.",
    ),
    "charity": (
        "Will you give before midnight?",
        "Dear friend, I am writing to ask for your help. Thanks to a generous donor, every dollar that you give "
        "today will be matched, up to $100,000. Your donation will bring clean water to families in need. Please "
        "donate now. With gratitude, your team at the foundation.",
    ),
}

FOREIGN = {
    "german": (
        "Ihre Bestellung ist unterwegs",
        "Guten Tag, Ihr Paket wurde heute versandt und kommt voraussichtlich am Donnerstag an. Die Rechnung über "
        "54,90 € finden Sie in Ihrem Kundenkonto. Nur diese Woche: 20 % Rabatt auf alle Gartenmöbel!",
    ),
    "french": (
        "Soldes : jusqu'à -50 % ce week-end",
        "Bonjour, profitez de nos offres exclusives et de la livraison gratuite dès 40 € d'achat. Pour vous "
        "désinscrire de notre lettre d'information, cliquez ici.",
    ),
    "spanish": (
        "Tu factura de marzo",
        "Hola, ya puedes consultar tu factura. El importe de 32,10 € se cargará el día 5.",
    ),
    "russian": ("Ваш заказ готов", "Здравствуйте! Заказ ждёт вас в пункте выдачи до пятницы. Спасибо за покупку."),
    "chinese": ("您的订单已发货", "您好，您购买的商品已于今天发出，预计三天内送达。感谢您的支持。"),
    "japanese": (
        "ご注文ありがとうございます",
        "ご注文の商品を本日発送いたしました。到着まで今しばらくお待ちください。",
    ),
    "arabic": ("موعد الاجتماع", "مرحبا، هل يناسبك أن نلتقي يوم الخميس في المكتب لمراجعة الخطة؟"),
    "georgian": ("შეხვედრა", "გამარჯობა, ხვალ დილით ოფისში შევხვდეთ და გეგმა განვიხილოთ."),
}

NOTES = {  # sender, subject, text and link
    "photos": ("Kim Lee <kimlee82@gmail.com>", "photos from the weekend", "Here they are:", "https://goo.gl/example"),
    "capitals": ("Mum <jo1954@yahoo.com>", "CALL ME", "Call me when you get this. Love you", ""),
    "cheque": ("Grandpa <joeb@aol.com>", "Money for college", "I sent you a check. Let me know when it comes.", ""),
    "dinner": ("Ana <ana.r@icloud.com>", "Dinner Friday?", "Here is the place", "https://goo.gl/example"),
}

_NOISE = base64.encodebytes(bytes(n * n % 251 for n in range(900))).decode()


def _multipart(kind, *parts):
    body = "".join(f"--b\nContent-Type: {media_type}\n\n{content}\n" for media_type, content in parts)
    return f"Content-Type: multipart/{kind}; boundary=b\n\n{body}--b--\n"


_PGP = f"-----BEGIN PGP MESSAGE-----\n\n{_NOISE}-----END PGP MESSAGE-----"
_UNREADABLE = {
    "empty": "\n",
    "inline pgp": f"\n{_PGP}\n",
    "pgp": _multipart("encrypted", ("application/pgp-encrypted", "Version: 1"), ("application/octet-stream", _PGP)),
    "smime": f"Content-Type: application/pkcs7-mime\nContent-Transfer-Encoding: base64\n\n{_NOISE}",
    "signed": _multipart("signed", ("text/plain", "See you at ten."), ("application/pkcs7-signature", _NOISE)),
    "attachment": _multipart("mixed", ('application/pdf; name="scan.pdf"', _NOISE)),
    "calendar": "Content-Type: text/calendar\n\nBEGIN:VCALENDAR\n"
    "BEGIN:VEVENT\nSUMMARY:Dentist\nEND:VEVENT\nEND:VCALENDAR\n",
}
UNREADABLE = {
    name: f"From: Kim <kim@home.example.org>\nTo: user@example.org\n{rest}".encode()
    for name, rest in _UNREADABLE.items()
}


def from_a_shop(subject, text, *, signed):
    """HTML with a link to the sender's own site, as bulk senders write it."""
    signature = "DKIM-Signature: v=1; a=rsa-sha256; d=example.org; s=mail; b=AAAA\n" if signed else ""
    return (
        f"{signature}From: Shop <news@mail.example.org>\nTo: user@example.org\nSubject: {subject}\n"
        f'Content-Type: text/html; charset=utf-8\n\n<p>{text}</p><a href="https://www.example.org/go">Open</a>\n'
    ).encode()


def from_a_person(subject, text):
    return f"From: Kim <kim@home.example.org>\nTo: user@example.org\nSubject: {subject}\n\n{text}\n".encode()


def from_webmail(sender, subject, text, link, *, with_plain):
    page = f"<div>{text}</div>" + (f'<a href="{link}">{link}</a>' if link else "")
    body = _multipart("alternative", *[("text/plain", f"{text} {link}")] * with_plain, ("text/html", page))
    return f"From: {sender}\nTo: user@example.org\nSubject: {subject}\n{body}".encode()
