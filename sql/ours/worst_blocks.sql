-- The blocks with the lowest SSIM.
SELECT
    image_id, "row", col, sigma_gt, comp_contrast_notta / 255 AS sigma_notta,
    ssim_l_notta, ssim_c_notta, ssim_s_notta, ssim_l_notta * ssim_c_notta * ssim_s_notta AS ssim
FROM blocks
ORDER BY ssim ASC, image_id, "row", col
LIMIT $top;
