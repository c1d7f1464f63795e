-- The luminance report, part 3: how few different means there are.
SELECT
    coalesce(sum(sharing), 0) AS n_total_blocks,
    count(*) AS n_distinct_mu_gt_values,
    round(avg(sharing), 2) AS avg_blocks_per_distinct_value
FROM (SELECT count(*) AS sharing FROM blocks WHERE mu_gt > $black GROUP BY mu_gt);
