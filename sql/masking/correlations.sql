-- The masking report, Table 1: how closely the reconstruction's deviation follows the original's.
SELECT
    round(corr(truth, seen), 4) AS corr_overall,
    round(corr(truth, seen) FILTER (truth <= $sigma_stat), 4) AS corr_masking_region,
    round(corr(truth, seen) FILTER (truth > $sigma_stat), 4) AS corr_non_masking
FROM (SELECT sigma_gt AS truth, comp_contrast_notta / 255 AS seen FROM blocks)
WHERE truth <= $domain;
