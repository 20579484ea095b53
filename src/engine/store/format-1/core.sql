-- Counts write transactions, so that a reader can ask for what changed since it last looked.
CREATE TABLE clock (rev INTEGER NOT NULL);
INSERT INTO clock VALUES (0);

CREATE TABLE trees (
  id TEXT PRIMARY KEY,
  next_run INTEGER NOT NULL,
  -- The engine that drives it, if any.
  owner TEXT
) WITHOUT ROWID;
CREATE INDEX trees_by_owner ON trees (owner) WHERE owner IS NOT NULL;

-- `data` is the whole record. The other columns repeat the parts that queries need.
CREATE TABLE runs (
  key TEXT NOT NULL UNIQUE,
  tree TEXT NOT NULL,
  conversation TEXT NOT NULL,
  parent TEXT,
  source TEXT,
  kind TEXT NOT NULL,
  project TEXT NOT NULL,
  agent TEXT NOT NULL,
  status TEXT NOT NULL,
  pause TEXT,
  rev INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  data TEXT NOT NULL
);
CREATE INDEX runs_by_tree ON runs (tree);
CREATE INDEX runs_by_conversation ON runs (conversation);
CREATE INDEX runs_by_parent ON runs (parent);
CREATE INDEX runs_by_source ON runs (source) WHERE source IS NOT NULL;

CREATE INDEX conversations_in_order ON runs (data ->> 'pinned' IS TRUE, updated_at) WHERE parent IS NULL;
-- Spares the usage totals the wide rows.
CREATE INDEX runs_by_outcome ON runs (key, status, kind, conversation, project);

-- Each change of a run's status.
CREATE TABLE phases (
  run TEXT NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  at INTEGER NOT NULL,
  status TEXT NOT NULL,
  pause TEXT
);
CREATE INDEX phases_by_run ON phases (run);

-- Append-only. Each message points at the one before, so a fork shares its source's history.
CREATE TABLE messages (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  prev INTEGER,
  run TEXT NOT NULL,
  role TEXT NOT NULL,
  at INTEGER NOT NULL,
  data TEXT NOT NULL
);
CREATE INDEX messages_by_run ON messages (run);
CREATE INDEX epochs_by_prompt ON messages (data ->> 'prompt') WHERE role = 'epoch';

-- For a message whose run is deleted: a fork that still has it.
CREATE TABLE heirs (message INTEGER PRIMARY KEY REFERENCES messages (id) ON DELETE CASCADE, heir TEXT NOT NULL);

CREATE TABLE prompts (hash TEXT PRIMARY KEY, data TEXT NOT NULL);

-- Tool calls that have begun to act and have no result yet.
CREATE TABLE started_calls (
  run TEXT NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  id TEXT NOT NULL,
  memo TEXT NOT NULL,
  PRIMARY KEY (run, id)
) WITHOUT ROWID;

-- Each file as a run last saw it.
CREATE TABLE stamps (
  run TEXT NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  path TEXT NOT NULL,
  stamp TEXT NOT NULL,
  PRIMARY KEY (run, path)
) WITHOUT ROWID;

CREATE TABLE inbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  run TEXT NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  delivery TEXT NOT NULL,
  data TEXT NOT NULL
);
CREATE INDEX inbox_by_run ON inbox (run);

CREATE TABLE reports (
  id INTEGER PRIMARY KEY,
  run TEXT NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  -- The run's newest message when it reported.
  head INTEGER NOT NULL,
  -- Null once delivered.
  owed_to TEXT,
  data TEXT NOT NULL
);
CREATE INDEX reports_by_run ON reports (run);
CREATE INDEX reports_owed ON reports (owed_to) WHERE owed_to IS NOT NULL;

-- A row lasts until its call has a result, so an answer survives a crash too.
CREATE TABLE requests (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  run TEXT NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  tree TEXT NOT NULL,
  call_id TEXT,
  -- Tells the requests of one call apart.
  topic TEXT NOT NULL,
  answer TEXT,
  data TEXT NOT NULL
);
CREATE INDEX requests_by_run ON requests (run);
CREATE INDEX budget_pauses ON requests (tree) WHERE call_id IS NULL;

CREATE TABLE grants (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  -- Null: always.
  conversation TEXT REFERENCES runs (key) ON DELETE CASCADE,
  tool TEXT NOT NULL,
  pattern TEXT NOT NULL
);

CREATE TABLE steps (
  workflow TEXT NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  id TEXT NOT NULL,
  data TEXT NOT NULL,
  UNIQUE (workflow, id)
);

CREATE TABLE budgets (id INTEGER PRIMARY KEY, data TEXT NOT NULL);

-- What was spent stays on record when its conversation is deleted.
CREATE TABLE usage (
  run TEXT NOT NULL,
  model TEXT NOT NULL,
  agent TEXT NOT NULL,
  day TEXT NOT NULL,
  conversation TEXT NOT NULL,
  project TEXT NOT NULL,
  input INTEGER NOT NULL,
  output INTEGER NOT NULL,
  cache_read INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  cost_usd REAL NOT NULL,
  unpriced INTEGER NOT NULL,
  duration_ms INTEGER NOT NULL,
  PRIMARY KEY (run, model, agent, day)
) WITHOUT ROWID;
CREATE INDEX usage_by_conversation ON usage (conversation);
CREATE INDEX usage_by_day ON usage (day);

-- Calls from other processes, for the engine that drives the tree.
CREATE TABLE commands (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  tree TEXT NOT NULL,
  data TEXT NOT NULL,
  outcome TEXT
);

-- Its rowid is the message's id.
CREATE VIRTUAL TABLE search USING fts5 (text, tokenize = 'unicode61 remove_diacritics 2', prefix = '1 2');
CREATE TABLE search_progress (indexed_to INTEGER NOT NULL);
INSERT INTO search_progress VALUES (0);
