-- Blocks counted by both deviations in steps of 1 / $steps, for the plot and for calibration.
-- Cell k holds the values above step k - 1, up to and including step k. Rounding keeps a value that lies on a step there.
SELECT
    CAST(ceil(round(sigma_gt * $steps, 11)) AS INTEGER) AS gt,
    CAST(ceil(round(comp_contrast_notta / 255 * $steps, 11)) AS INTEGER) AS notta,
    CAST(image_id AS VARCHAR) IN (SELECT unnest(CAST($held_out AS VARCHAR[]))) AS held_out,
    count(*) AS n_blocks
FROM blocks
GROUP BY gt, notta, held_out;
