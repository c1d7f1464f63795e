-- DOI 1.20.1: every block, before any filter.
SELECT count(*) AS n_total_blocks_in_db FROM blocks;
