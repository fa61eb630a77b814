"""The mailbox interface over an IMAP server."""
