-- Three fields of a run have plainer names.
UPDATE runs SET data = json_remove(
  json_set(data, '$.pendingOutcome', data -> 'due', '$.ignoresReports', data -> 'muted', '$.profileChanged', data -> 'reprompt'),
  '$.due', '$.muted', '$.reprompt');
