-- The masking report's Tables 1 and 2, from one resize of a model's record, which has one row for each X-ray.
-- A row holds the sums of x = sigma_gt, y = sigma_notta and their products, inside the masking region and outside it.
WITH regions AS (
    SELECT 'inside' AS region, tp + fn AS n, COLUMNS('^inside\.(.*)') AS '\1' FROM record
    UNION ALL BY NAME
    SELECT 'outside' AS region, fp + tn AS n, COLUMNS('^outside\.(.*)') AS '\1' FROM record
),
totals AS (
    SELECT coalesce(region, 'both') AS region, sum(COLUMNS(* EXCLUDE (region)))
    FROM regions
    GROUP BY ROLLUP (regions.region)
),
correlations AS (
    SELECT region, (n * xy - x * y) / sqrt((n * xx - x * x) * (n * yy - y * y)) AS pearson FROM totals
)
SELECT
    count(*) AS xrays,
    100 * sum(n - beyond) / sum(n) AS domain_pct,
    (SELECT pearson FROM correlations WHERE region = 'both') AS corr_overall,
    (SELECT pearson FROM correlations WHERE region = 'inside') AS corr_masking_region,
    (SELECT pearson FROM correlations WHERE region = 'outside') AS corr_non_masking,
    100 * sum(tp + tn) / sum(tp + fn + fp + tn) AS accuracy_pct,
    100 * sum(tp) / sum(tp + fn) AS recall_masking_pct,
    100 * sum(tn) / sum(fp + tn) AS recall_non_masking_pct
FROM record;
