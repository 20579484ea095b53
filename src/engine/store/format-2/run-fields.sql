-- Three fields of a run have plainer names.
UPDATE runs SET data = json_remove(
  json_set(data, '$.pendingOutcome', data -> 'due', '$.ignoresReports', data -> 'muted', '$.profileChanged', data -> 'reprompt'),
  '$.due', '$.muted', '$.reprompt');

-- `muted` also marked a conversation that waits for a workflow which the person started.
UPDATE runs SET data = json_set(data, '$.awaitsWorkflow', workflow)
FROM (SELECT parent AS waiting, key AS workflow, max(rowid) FROM runs WHERE kind = 'workflow' AND data ->> 'callId' IS NULL GROUP BY parent)
WHERE key = waiting AND data ->> 'ignoresReports';
