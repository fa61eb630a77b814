"""The mailbox interface over a Maildir."""
