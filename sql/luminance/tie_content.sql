-- The luminance report, part 2: how many of those ties differ in content, and how low their SSIM goes.
-- L is 1 here, so it drops out of the product.
SELECT
    round(100 * count_if(score = 1) / count(*), 4) AS pct_trivial_ssim_eq_1,
    round(100 * count_if(score < 1) / count(*), 4) AS pct_different_content_ssim_lt_1,
    min(score) FILTER (score < 1) AS min_ssim_different_content
FROM (SELECT ssim_c_notta * ssim_s_notta AS score FROM blocks WHERE ssim_l_notta = 1 AND mu_gt > $black);
