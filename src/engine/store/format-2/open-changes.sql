-- A command, edit or write that is changing a folder. One whose engine no longer drives its tree was cut off.
CREATE TABLE open_changes (
  id TEXT PRIMARY KEY,
  run TEXT NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  tree TEXT NOT NULL,
  engine TEXT,
  data TEXT NOT NULL
);

-- The latest version of a file that an edit, Apply or Undo wrote, so that no command is credited with it.
CREATE TABLE known_writes (
  path TEXT PRIMARY KEY,
  version TEXT NOT NULL,
  at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE INDEX file_changes_by_path ON file_changes (path);
