-- Paired browsers. `hash` is the SHA-256 of the credential, which only the browser has.
CREATE TABLE devices (
  id TEXT PRIMARY KEY,
  hash TEXT NOT NULL UNIQUE,
  data TEXT NOT NULL
) STRICT;

-- Pairing links that have not been used yet, by the SHA-256 of their code.
CREATE TABLE pairings (
  hash TEXT PRIMARY KEY,
  expires_at INTEGER NOT NULL,
  data TEXT NOT NULL
) STRICT;

-- Where the page was last served, so that another process can make a link to it. At most one row.
CREATE TABLE served_at (address TEXT NOT NULL) STRICT;

-- What the `notify` address has been told, so that two processes do not both tell it.
CREATE TABLE notified (event TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT;
