"""How much of a message is read. Past a limit it is scored on what was read, and still passes through whole."""

READ_LIMIT = 256 * 1024  # bytes of the raw message, which is also the size of a partial IMAP fetch
SEARCH_LIMIT = 32 * 1024 * 1024  # how far to look for text when attachments fill the first READ_LIMIT bytes
HEADER_COUNT_LIMIT = 1000  # header fields of one message or part
HEADER_LENGTH_LIMIT = 32 * 1024  # bytes of one field
PART_LIMIT = 200  # MIME parts
NESTING_LIMIT = 30  # multiparts and forwarded messages inside each other

# Characters kept in the fields of a Message.
TEXT_LIMIT = 4000
LINKS_LIMIT = 1500
LINK_LIMIT = 150
FIELD_LIMIT = 300  # subject, sender and the other fields that come from headers
ROUTE_LIMIT = 500
SHAPE_LIMIT = 1000  # header_names and structure
