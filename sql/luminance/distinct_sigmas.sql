-- The luminance report, part 3 (quoted from an earlier report, without its query): the same for deviations.
SELECT
    count(*) AS n_distinct_sigma_gt_values,
    round(avg(sharing), 2) AS avg_blocks_per_distinct_sigma
FROM (SELECT count(*) AS sharing FROM blocks WHERE sigma_gt > $black GROUP BY sigma_gt);
