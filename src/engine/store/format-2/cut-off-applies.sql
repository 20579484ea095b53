CREATE INDEX runs_with_cut_off_apply ON runs (key) WHERE data ->> '$.worktree.cutOff' IS NOT NULL;
