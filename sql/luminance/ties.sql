-- The luminance report, part 1: how often L is exactly 1, leaving out black blocks.
SELECT
    count(tied_mean) AS n_found,
    round(100 * count(tied_mean) / nullif(count(*), 0), 4) AS pct_of_blocks,
    max(tied_mean) AS max_mu_gt,
    min(tied_mean) AS min_mu_gt
FROM (SELECT if(ssim_l_notta = 1, mu_gt, NULL) AS tied_mean FROM blocks WHERE mu_gt > $black);
