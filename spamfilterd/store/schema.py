"""The database layout, as the list of steps that builds it. A released step never changes: add another."""

APPLICATION_ID = 0x53504644  # "SPFD"

MIGRATIONS = (
    """
    CREATE TABLE meta (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
    INSERT INTO meta VALUES ('database_id', random() & 0xFFFFFFFFFFFF);

    -- The log of labels. A changed label is a new row, and seq is never reused.
    CREATE TABLE labels (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        identity BLOB NOT NULL UNIQUE,
        label TEXT NOT NULL,
        worth INTEGER NOT NULL,
        replaces INTEGER NOT NULL,
        arrived REAL NOT NULL
    );
    CREATE TABLE examples (seq INTEGER PRIMARY KEY REFERENCES labels ON DELETE CASCADE, content BLOB NOT NULL);

    -- Messages taken out of Junk. Never evicted.
    CREATE TABLE spared (identity BLOB PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE contacts (kind TEXT, value TEXT, PRIMARY KEY (kind, value)) WITHOUT ROWID;

    CREATE TABLE accounts (
        name TEXT PRIMARY KEY,
        location TEXT NOT NULL,
        learnt_at REAL,
        synced_at REAL,
        error TEXT,
        failing_since REAL
    );
    CREATE TABLE folders (
        id INTEGER PRIMARY KEY,
        account TEXT NOT NULL,
        name TEXT NOT NULL,
        junk INTEGER NOT NULL,
        listed INTEGER NOT NULL DEFAULT 0,
        UNIQUE (account, name, junk)
    );
    CREATE TABLE deliveries (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        identity BLOB NOT NULL,
        route INTEGER NOT NULL,
        account TEXT NOT NULL,
        arrived REAL NOT NULL,
        seen_at REAL NOT NULL,
        in_junk INTEGER NOT NULL,
        ever_junk INTEGER NOT NULL,
        tagged INTEGER NOT NULL,
        read_at REAL,
        margin REAL,
        suspected INTEGER NOT NULL,
        strength INTEGER NOT NULL,
        aftermath INTEGER NOT NULL,
        UNIQUE (identity, route, account)
    );
    CREATE INDEX deliveries_arrived ON deliveries (account, arrived);
    CREATE INDEX deliveries_aftermath ON deliveries (account) WHERE aftermath;
    CREATE TABLE places (
        folder INTEGER NOT NULL REFERENCES folders,
        key TEXT NOT NULL,
        delivery INTEGER REFERENCES deliveries,
        task INTEGER NOT NULL,
        seen_at REAL NOT NULL,
        gone INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (folder, key)
    ) WITHOUT ROWID;
    CREATE INDEX places_delivery ON places (delivery) WHERE delivery IS NOT NULL;
    CREATE INDEX places_task ON places (task, folder) WHERE task > 0;

    CREATE TABLE moves (
        id INTEGER PRIMARY KEY,
        account TEXT NOT NULL,
        delivery INTEGER NOT NULL REFERENCES deliveries ON DELETE CASCADE,
        kind TEXT NOT NULL,
        source TEXT NOT NULL,
        key TEXT NOT NULL,
        target TEXT NOT NULL,
        cause INTEGER,
        event INTEGER NOT NULL,
        at REAL NOT NULL,
        refused INTEGER NOT NULL,
        done INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX moves_delivery ON moves (delivery);
    CREATE INDEX moves_pending ON moves (account) WHERE NOT done;

    CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        at REAL NOT NULL,
        action TEXT NOT NULL,
        identity BLOB NOT NULL,
        sender TEXT NOT NULL,
        subject TEXT NOT NULL,
        account TEXT,
        folder TEXT,
        verdict TEXT,
        score REAL,
        cut REAL,
        rule TEXT
    );
    CREATE INDEX events_identity ON events (identity);
    """,
    """
    ALTER TABLE accounts ADD COLUMN serial INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE accounts ADD COLUMN missing_since REAL;
    UPDATE accounts SET serial = random();
    ALTER TABLE events ADD COLUMN address TEXT;
    ALTER TABLE events ADD COLUMN reasons TEXT;

    ALTER TABLE labels DROP COLUMN worth;
    -- The Message-IDs from Sent that were cited by what the user called spam.
    CREATE TABLE spam_citations (
        seq INTEGER REFERENCES labels ON DELETE CASCADE,
        message_id TEXT,
        PRIMARY KEY (seq, message_id)
    ) WITHOUT ROWID;

    CREATE TABLE tags (
        identity BLOB PRIMARY KEY,
        at REAL NOT NULL,
        margin REAL NOT NULL,
        folder INTEGER REFERENCES folders ON DELETE SET NULL,
        straight INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID;
    CREATE INDEX tags_at ON tags (at);
    INSERT OR REPLACE INTO tags (identity, at, margin)
        SELECT identity, at, score - cut FROM events WHERE action = 'tagged' AND verdict = 'spam' ORDER BY id;
    UPDATE tags SET folder = (
        SELECT min(places.folder) FROM deliveries JOIN places ON delivery = id WHERE deliveries.identity = tags.identity
    );

    -- A delivery's flags become one stage.
    ALTER TABLE deliveries ADD COLUMN stage TEXT NOT NULL DEFAULT 'kept';
    ALTER TABLE deliveries ADD COLUMN vouched INTEGER NOT NULL DEFAULT 0;
    UPDATE deliveries SET stage = CASE
        WHEN id IN (SELECT delivery FROM moves WHERE NOT done) THEN iif(in_junk, 'returning', 'junking')
        WHEN in_junk AND strength = 2 THEN 'dragged'
        WHEN in_junk AND (id IN (SELECT delivery FROM moves) OR strength < 0 AND margin NOT NULL) THEN 'junked'
        WHEN in_junk THEN 'found'
        WHEN strength = 2 THEN 'rescued'
        WHEN tagged THEN 'tagged'
        WHEN ever_junk THEN 'spared'
        WHEN id IN (SELECT delivery FROM places WHERE task = 1 AND delivery NOT NULL) THEN 'new'
        WHEN id IN (SELECT delivery FROM places WHERE task = 2 AND delivery NOT NULL) THEN 'aged'
        ELSE 'kept' END;
    DROP INDEX deliveries_aftermath;
    ALTER TABLE deliveries ADD COLUMN corrected INTEGER NOT NULL DEFAULT 0;
    UPDATE deliveries SET corrected = 1 WHERE aftermath;
    ALTER TABLE deliveries DROP COLUMN aftermath;
    ALTER TABLE deliveries DROP COLUMN in_junk;
    ALTER TABLE deliveries DROP COLUMN ever_junk;
    ALTER TABLE deliveries DROP COLUMN tagged;
    CREATE INDEX deliveries_corrected ON deliveries (account) WHERE corrected;
    CREATE INDEX deliveries_stage ON deliveries (account, stage);

    CREATE TABLE copies (
        folder INTEGER NOT NULL REFERENCES folders,
        key TEXT NOT NULL,
        delivery INTEGER REFERENCES deliveries,
        status INTEGER NOT NULL,
        seen_at REAL NOT NULL,
        side INTEGER NOT NULL,
        date REAL,
        marks INTEGER NOT NULL DEFAULT 0,
        synced INTEGER NOT NULL DEFAULT 0,
        gone_at REAL,
        PRIMARY KEY (folder, key)
    ) WITHOUT ROWID;
    INSERT INTO copies (folder, key, delivery, status, seen_at, side, gone_at)
        SELECT folder, key, delivery, CASE
            WHEN task IN (-1, 3, 4) OR task = 2 AND delivery IS NULL THEN task
            WHEN EXISTS (
                SELECT 1 FROM moves
                WHERE moves.delivery = places.delivery AND NOT done AND at <= seen_at AND moves.key != places.key
            ) THEN 3
            ELSE 0 END, seen_at, junk, iif(gone, CAST(strftime('%s', 'now') AS REAL), NULL)
        FROM places JOIN folders ON folders.id = folder;
    DROP TABLE places;
    CREATE INDEX copies_delivery ON copies (delivery) WHERE delivery IS NOT NULL;
    CREATE INDEX copies_status ON copies (status, folder) WHERE status > 0;
    CREATE INDEX copies_gone ON copies (gone_at) WHERE gone_at IS NOT NULL;
    """,
)
