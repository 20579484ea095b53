-- In format 1 each message from the person had a budget, whose id also named the message. Those ids now name only the
-- messages, and each tree has one budget.
ALTER TABLE budgets RENAME TO message_budgets;

-- A row for each message from the person, with the number of subagents that it has set off.
CREATE TABLE person_messages (id INTEGER PRIMARY KEY, launched INTEGER NOT NULL DEFAULT 0);
INSERT INTO person_messages SELECT id, data ->> 'launched' FROM message_budgets;

CREATE TABLE budgets (tree TEXT PRIMARY KEY, data TEXT NOT NULL) WITHOUT ROWID;

-- A tree's present stretch of work began with the oldest message that still has a live run, or else with the latest one
-- to its conversation. Its limits are those at which it is paused, or else the latest that the person set.
WITH
  starts AS (
    SELECT tree, max(live) AS live,
      coalesce(min(budget) FILTER (WHERE live), max(budget) FILTER (WHERE parent IS NULL)) AS first
    FROM (SELECT tree, parent, data ->> 'budget' AS budget,
            status IN ('queued', 'running', 'waiting', 'blocked', 'paused') AS live FROM runs)
    GROUP BY tree),
  used AS (
    SELECT tree, data ->> 'budget' AS id FROM runs
    UNION SELECT tree, messages.data ->> 'budget' FROM messages JOIN runs ON key = run WHERE role = 'user'),
  pauses AS (SELECT data ->> '$.ask.budget' AS id FROM requests WHERE call_id IS NULL),
  parts AS (
    SELECT tree, live, data,
      first_value(data ->> 'limitUsd') OVER (
        PARTITION BY tree ORDER BY id IN pauses DESC, data ->> 'limitUsd' IS NULL, id DESC) AS usd,
      first_value(data ->> 'limitTokens') OVER (
        PARTITION BY tree ORDER BY id IN pauses DESC, data ->> 'limitTokens' IS NULL, id DESC) AS tokens
    FROM used JOIN starts USING (tree) JOIN message_budgets USING (id) WHERE id >= first)
INSERT INTO budgets
SELECT tree, json_object(
  -- "No limit" was given for one message, and must not pass to later ones unasked.
  'limitUsd', iif(live, usd, nullif(usd, 0)),
  'limitTokens', iif(live, tokens, nullif(tokens, 0)),
  'longestReply', 0,
  'spend', json_object(
    'input', sum(data ->> '$.spend.input'),
    'output', sum(data ->> '$.spend.output'),
    'cacheRead', sum(data ->> '$.spend.cacheRead'),
    'cacheWrite', sum(data ->> '$.spend.cacheWrite'),
    'costUsd', sum(data ->> '$.spend.costUsd'),
    'unpriced', sum(data ->> '$.spend.unpriced')))
FROM parts GROUP BY tree;
DROP TABLE message_budgets;

DELETE FROM requests WHERE call_id IS NULL AND id NOT IN (SELECT min(id) FROM requests WHERE call_id IS NULL GROUP BY tree);
UPDATE requests SET topic = 'budget', data = json_remove(data, '$.ask.budget') WHERE call_id IS NULL;

UPDATE runs SET data = json_remove(json_set(data, '$.messageId', data ->> 'budget'), '$.budget');
UPDATE messages SET data = json_remove(json_set(data, '$.messageId', data ->> 'budget'), '$.budget')
WHERE role = 'user' AND data ->> 'budget' IS NOT NULL;
UPDATE inbox SET data = json_remove(json_set(data, '$.messageId', data ->> 'budget'), '$.budget')
WHERE data ->> 'budget' IS NOT NULL;

DROP INDEX file_changes_by_budget;
ALTER TABLE file_changes RENAME budget TO message_id;
CREATE INDEX file_changes_by_message ON file_changes (message_id);
ALTER TABLE change_gaps RENAME budget TO message_id;
