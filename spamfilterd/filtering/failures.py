"""One line for any failure, wherever it is shown."""

import sqlite3

from spamfilterd.errors import UserError
from spamfilterd.home import Home
from spamfilterd.message.display import printable
from spamfilterd.store.database import describe_failure

# Anything else is a fault of ours, and deserves a traceback.
EXPECTED = (UserError, OSError, sqlite3.DatabaseError)


def describe(error: BaseException, home: Home) -> str:
    if isinstance(error, UserError):
        text = str(error)
    elif isinstance(error, sqlite3.DatabaseError):
        text = describe_failure(error, home.database)
    elif isinstance(error, OSError) and error.filename:
        text = f"cannot use {error.filename}: {error.strerror}; check the path, its permissions and the free space"
    elif isinstance(error, OSError):
        text = str(error)
    else:
        text = f"internal error: {type(error).__name__}: {error}"
    return printable(text)
