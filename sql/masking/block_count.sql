-- The masking report: every block, before any filter.
SELECT count(*) AS n_total_blocks_in_db FROM blocks;
