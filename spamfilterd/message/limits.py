"""How much of a message is read. Past a limit it is scored on what was read, and still passes through whole."""

READ_LIMIT = 256 * 1024  # bytes of the raw message, which is also the size of a partial IMAP fetch
HEADER_COUNT_LIMIT = 1000  # header fields of one message or part
HEADER_LENGTH_LIMIT = 32 * 1024  # bytes of one field, as rules see it
PART_LIMIT = 200  # MIME parts
NESTING_LIMIT = 20  # multiparts and forwarded messages inside each other

# Characters kept in the fields of a Message.
TEXT_LIMIT = 4000
LINKS_LIMIT = 1500
LINK_LIMIT = 150
FIELD_LIMIT = 300  # subject, sender and the other fields that come from one header
SHAPE_LIMIT = 1000  # header_names and structure
