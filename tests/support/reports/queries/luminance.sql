-- The luminance report's figures, from one resize of a model's record, which has one row for each X-ray.
-- The counts come from exact sums, and lowest_ssim from NumPy's mean of each block as a flat array.
-- A tie in a black block has identical pixels, so its SSIM is 1.
SELECT
    count(*) AS xrays,
    100 * sum(black) / sum(n) AS black_pct,
    100 * sum(ties) / sum(n - black) AS ties_pct,
    100 * sum(ties_that_differ) / sum(ties) AS differing_pct,
    min(lowest_ssim) AS lowest_ssim,
    100 * sum(black_ties + ties - ties_that_differ) / sum(n) AS ssim_one_pct
FROM record;
