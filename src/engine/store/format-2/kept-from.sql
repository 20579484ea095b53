-- An import keeps the times of its export. Only its first phase shows when it came into this store.
UPDATE runs SET data = json_set(data, '$.keptFrom', arrival.at)
FROM (SELECT run, min(at) AS at FROM phases GROUP BY run) AS arrival
WHERE arrival.run = runs.key AND parent IS NULL AND arrival.at > updated_at;
