-- The luminance report, part 4 (described, not printed): whether the exceptions are one step of rounding each way,
-- and how far any term rises above 1.
SELECT
    count(*) FILTER (l = 1 AND greatest(c, s) = 1 + step AND least(c, s) = 1 - step) AS n_one_step_each_way,
    max(greatest(l, c, s)) - 1 AS max_term_above_1
FROM (SELECT ssim_l_notta AS l, ssim_c_notta AS c, ssim_s_notta AS s, pow(2, -52) AS step FROM blocks);
