-- The luminance report's figures for ties under the declared reading, for the X-rays that both of a model's records hold.
SELECT
    count(*) AS xrays,
    100 * sum("reshaped.found") / sum(n - black) AS ties_pct,
    100 * sum("reshaped.below_one") / sum("reshaped.found") AS differing_pct,
    min("reshaped.lowest_ssim") AS lowest_ssim
FROM record
JOIN reshaped USING (xray);
