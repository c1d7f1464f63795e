-- The masking report, sanity check: the gap between sigma and the rescaled contrast feature.
SELECT
    count(*) AS n_total,
    round(avg(gap), 8) AS avg_abs_diff_rescaled,
    round(max(gap), 8) AS max_abs_diff_rescaled,
    count(*) FILTER (gap > $tolerance) AS n_meaningfully_different
FROM (SELECT abs(comp_contrast_gt / 255 - sigma_gt) AS gap FROM blocks WHERE sigma_gt <= $domain);
