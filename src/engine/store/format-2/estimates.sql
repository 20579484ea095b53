-- How many of the requests have figures that are estimates.
ALTER TABLE usage ADD estimated INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET data = json_insert(data, '$.spend.estimated', 0);
UPDATE reports SET data = json_insert(data, '$.spend.estimated', 0);
UPDATE budgets SET data = json_insert(data, '$.spend.estimated', 0);
