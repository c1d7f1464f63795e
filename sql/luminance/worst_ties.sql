-- The luminance report, part 2 (described, not printed): the ties with the lowest SSIM.
SELECT image_id, "row", col, mu_gt, ssim_c_notta, ssim_s_notta, ssim_c_notta * ssim_s_notta AS ssim
FROM blocks
WHERE ssim_l_notta = 1 AND mu_gt > $black
ORDER BY ssim ASC, image_id, "row", col
LIMIT $top;
