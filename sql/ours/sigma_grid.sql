-- Blocks counted by both deviations in steps of 1 / $steps, for the plot and for calibration.
-- Cell k holds the values above step k - 1, up to and including step k. Rounding keeps a value that lies on a step there.
SELECT
    CAST(ceil(round(sigma_gt * $steps, 11)) AS INTEGER) AS gt,
    CAST(ceil(round(comp_contrast_notta / 255 * $steps, 11)) AS INTEGER) AS notta,
    list_contains(CAST($held_out AS VARCHAR[]), image_id) AS held_out,
    count(*) AS n_blocks
FROM blocks
GROUP BY ALL;
