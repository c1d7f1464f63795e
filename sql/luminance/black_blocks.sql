-- The luminance report, part 3 (described, not printed): black blocks, and those that stay black and so tie.
SELECT
    count(*) AS n_black,
    count(*) FILTER (ssim_l_notta = 1) AS n_black_tied
FROM blocks
WHERE mu_gt <= $black;
