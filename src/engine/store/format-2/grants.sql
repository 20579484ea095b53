-- Where a grant without a conversation holds. Format 1 did not record that, so its grants have none and are inactive.
ALTER TABLE grants ADD project TEXT;
-- Set if the run that asked worked in a folder outside the project. The grant then holds only for runs there.
ALTER TABLE grants ADD folder TEXT;
-- The pattern is a whole command line, with no wildcards.
ALTER TABLE grants ADD exact INTEGER NOT NULL DEFAULT 0;
