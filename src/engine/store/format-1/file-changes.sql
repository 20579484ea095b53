-- A file before and after one edit, command or apply. The contents are kept beside the store.
CREATE TABLE file_changes (
  id INTEGER PRIMARY KEY,
  run TEXT NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  conversation TEXT NOT NULL,
  budget INTEGER NOT NULL,
  root TEXT NOT NULL,
  path TEXT NOT NULL,
  versions TEXT NOT NULL,
  undone INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX file_changes_by_run ON file_changes (run);
CREATE INDEX file_changes_by_conversation ON file_changes (conversation);
CREATE INDEX file_changes_by_budget ON file_changes (budget);

-- Why changes of a run may be missing above.
CREATE TABLE change_gaps (
  run TEXT NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  budget INTEGER NOT NULL,
  reason TEXT NOT NULL,
  conversation TEXT NOT NULL,
  PRIMARY KEY (run, budget, reason)
) WITHOUT ROWID;
