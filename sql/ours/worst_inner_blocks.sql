-- Each image's block with the lowest SSIM, leaving out the two rings of blocks at the frame's edge.
WITH frames AS (
    SELECT image_id, min("row") AS top_row, max("row") AS last_row, min(col) AS left_col, max(col) AS last_col
    FROM blocks
    GROUP BY image_id
),
inner_blocks AS (
    SELECT *, ssim_l_notta * ssim_c_notta * ssim_s_notta AS score
    FROM blocks
    JOIN frames USING (image_id)
    WHERE "row" >= top_row + 2 AND "row" + 2 <= last_row AND col >= left_col + 2 AND col + 2 <= last_col
),
worst AS (
    -- A struct compares field by field, so this needs no sort of all the blocks.
    SELECT
        image_id,
        min(struct_pack(
            ssim := score, "row", col, sigma_gt, sigma_notta := comp_contrast_notta / 255,
            ssim_l_notta, ssim_c_notta, ssim_s_notta
        )) AS block
    FROM inner_blocks
    GROUP BY image_id
)
SELECT image_id, block.*
FROM worst
ORDER BY block.ssim ASC, image_id
LIMIT $top;
