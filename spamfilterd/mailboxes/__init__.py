"""One interface over IMAP and Maildir. Moves bytes and knows nothing of spam."""
