-- Results, questions and scripts without spaces are indexed too, so the next search reads every message again.
DELETE FROM search;
UPDATE search_progress SET indexed_to = 0;
