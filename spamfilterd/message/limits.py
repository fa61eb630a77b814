"""How much of a message is read. Past a limit it is scored on what was read, and still passes through whole."""

READ_LIMIT = 256 * 1024  # bytes of the raw message, which is also the size of a partial IMAP fetch
