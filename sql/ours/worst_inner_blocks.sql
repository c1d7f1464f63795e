-- The blocks with the lowest SSIM, leaving out the two rings of blocks at each frame's edge.
WITH frames AS (
    SELECT image_id, min("row") AS top_row, max("row") AS last_row, min(col) AS left_col, max(col) AS last_col
    FROM blocks
    GROUP BY image_id
)
SELECT
    image_id, "row", col, sigma_gt, comp_contrast_notta / 255 AS sigma_notta,
    ssim_l_notta, ssim_c_notta, ssim_s_notta, ssim_l_notta * ssim_c_notta * ssim_s_notta AS ssim
FROM blocks
JOIN frames USING (image_id)
WHERE "row" >= top_row + 2 AND "row" + 2 <= last_row AND col >= left_col + 2 AND col + 2 <= last_col
ORDER BY ssim ASC, image_id, "row", col
LIMIT $top;
