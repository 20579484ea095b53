-- What prompt caches saved, and what their expiry cost.
ALTER TABLE usage ADD cache_saved_usd REAL NOT NULL DEFAULT 0;
ALTER TABLE usage ADD cache_expired_usd REAL NOT NULL DEFAULT 0;
