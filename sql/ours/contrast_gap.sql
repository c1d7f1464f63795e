-- The stored contrast term against the one that sigma_gt and comp_contrast_notta give.
-- The masking report's own sanity check never reads the reconstruction's column.
SELECT max(abs(stored - (2 * x * y + $c2) / (x * x + y * y + $c2))) AS max_contrast_gap
FROM (SELECT ssim_c_notta AS stored, sigma_gt AS x, comp_contrast_notta / 255 AS y FROM blocks);
