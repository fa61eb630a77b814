"""What servers and mail clients call their special folders, in lower case. Data only."""


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip().casefold() for name in text.split(","))


# In order of preference as the place for spam.
JUNK = _names("""
    Junk, Spam, Junk Email, Junk E-mail, Junk Mail, Junk-Mail, Junkmail, Junk-E-Mail, Spamverdacht,
    Spam Mail, Unerwünscht, Courrier indésirable, Courriers indésirables, Indésirables, Indésirable, Pourriel,
    Pourriels, Correo no deseado, No deseado, Correo basura, Correu brossa, Posta indesiderata, Indesiderata,
    Lixo Eletrônico, Lixo Eletrónico, Lixo Electrónico, E-mail de Lixo, Ongewenste e-mail, Ongewenst, Skräppost,
    Søppelpost, Uønsket e-post, Uønsket mail, Uønsket post, Roskaposti, Wiadomości-śmieci, Niechciane,
    Nevyžádaná pošta, Nevyžiadaná pošta, Levélszemét, E-mail nedorit, Neželjena pošta, Rämpspost, Önemsiz E-posta,
    Gereksiz E-posta, İstenmeyen, Спам, Нежелательная почта, Небажана пошта, Ανεπιθύμητα, Ανεπιθύμητη αλληλογραφία,
    דואר זבל, البريد العشوائي, الرسائل غير المرغوب فيها, 迷惑メール, 垃圾邮件, 垃圾郵件, 스팸함, 스팸메일함, 정크 메일,
    Thư rác, จดหมายขยะ
""")
# Yahoo's and AOL's name for Junk. Elsewhere it may as well hold newsletters.
BULK = _names("Bulk Mail, Bulk")
# What users of a filter call the folder for its catch.
CAUGHT = _names("probably-spam, almost-certainly-spam, caughtspam, Suspected spam")

TRASH = _names("""
    Trash, Bin, Deleted, Deleted Items, Deleted Messages, Deleted Mail, Recycle Bin, Rubbish, Rubbish Bin,
    Wastebasket, Wastebin, Trash Can, Trashcan, Expunged, Papierkorb, Gelöscht, Gelöschte Elemente, Gelöschte Objekte,
    Mülleimer, Corbeille, Éléments supprimés, Eléments supprimés, Messages supprimés, Papelera, Papelera de reciclaje,
    Elementos eliminados, Eliminados, Borrados, Paperera, Elements suprimits, Zakarrontzia, Papeleira, Cestino,
    Posta eliminata, Elementi eliminati, Lixeira, Lixo, Reciclagem, Itens Excluídos, Itens Eliminados, Prullenbak,
    Prullenmand, Verwijderde items, Verwijderde berichten, Papperskorg, Papperskorgen, Borttaget, Borttagna objekt,
    Papirkurv, Slettede elementer, Slettet post, Roskakori, Poistetut, Rusl, Ruslafata, Kosz, Elementy usunięte, Koš,
    Odstraněná pošta, Kôš, Odstránené položky, Kuka, Lomtár, Törölt elemek, Coș de gunoi, Coş de gunoi,
    Elemente șterse, Smeće, Otpad, Izbrisane stavke, Smetnjak, Izbrisano, Prügikast, Kustutatud, Miskaste, Atkritne,
    Izdzēstie vienumi, Šiukšlinė, Šiukšliadėžė, Çöp, Çöp Kutusu, Silinmiş Öğeler, Корзина, Удаленные, Удалённые,
    Кошик, Видалені, Кошче, Изтрити, Отпад, Κάδος, Κάδος απορριμμάτων, Απορρίμματα, Διαγραμμένα, אשפה,
    פריטים שנמחקו, المهملات, سلة المهملات, العناصر المحذوفة, ट्रैश, ゴミ箱, ごみ箱, 削除済みアイテム, 已删除, 已删除邮件,
    已刪除, 刪除的郵件, 垃圾桶, 垃圾箱, 废纸篓, 回收站, 휴지통, 지운 편지함, Thùng rác, ถังขยะ, Sampah, Tong Sampah
""")

SENT = _names("""
    Sent, Sent Items, Sent Mail, Sent Messages, Sent-Mail, Gesendet, Gesendete Elemente, Gesendete Objekte, Envoyés,
    Éléments envoyés, Messages envoyés, Enviados, Enviadas, Elementos enviados, Itens Enviados, E-mails enviados,
    Inviata, Inviati, Posta inviata, Verzonden, Verzonden items, Verzonden berichten, Skickat, Sendt, Sendt post,
    Sendte elementer, Lähetetyt, Wysłane, Elementy wysłane, Odeslané, Odeslaná pošta, Elküldött elemek, Trimise,
    Gönderilmiş Öğeler, Отправленные, Надіслані, Απεσταλμένα, פריטים שנשלחו, 送信済み, 送信済みメール, 送信済みアイテム,
    已发送, 已发送邮件, 已发邮件, 寄件備份, 보낸편지함, 보낸 편지함
""")

IGNORED = _names("""
    Drafts, Draft, Outbox, Unsent Messages, Templates, Notes, Scheduled, Snoozed, Virtual, Sync Issues,
    Conversation History, Entwürfe, Postausgang, Brouillons, Boîte d'envoi, Borradores, Bandeja de salida, Bozze,
    Posta in uscita, Rascunhos, Concepten, Postvak UIT, Utkast, Kladder, Luonnokset, Kopie robocze, Wersje robocze,
    Koncepty, Piszkozatok, Taslaklar, Черновики, Исходящие, Чернетки, Πρόχειρα, 下書き, 草稿, 草稿箱, 임시보관함
""")

ALL_MAIL = _names("""
    All Mail, Alle Nachrichten, Tous les messages, Todos, Todos os e-mails, Todo o correio, Tutti i messaggi,
    Alle e-mail, Alle berichten, All e-post, Wszystkie, Вся почта, すべてのメール, 所有邮件, 全部郵件, 전체보관함
""")

# Exchange shows these as mail folders. Elsewhere a folder called Tasks may well hold mail.
EXCHANGE = _names("Calendar, Contacts, Tasks, Journal, RSS Feeds")
