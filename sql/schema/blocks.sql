-- 64² times each block's (co)variance, as exact integers, and each constant on that same scale.
CREATE VIEW block_moments AS
SELECT
    *,
    CAST(64 * squares_gt - sum_gt * sum_gt AS DOUBLE) AS var_gt,
    CAST(64 * squares_notta - sum_notta * sum_notta AS DOUBLE) AS var_notta,
    CAST(64 * products_notta - sum_gt * sum_notta AS DOUBLE) AS cov_notta,
    CAST(64 * squares_tta - sum_tta * sum_tta AS DOUBLE) AS var_tta, -- TTA
    CAST(64 * products_tta - sum_gt * sum_tta AS DOUBLE) AS cov_tta, -- TTA
    64e0 * peak AS white,
    1e-4 * (white * white) AS c1,
    9e-4 * (white * white) AS c2,
    45e-5 * (white * white) AS c3
FROM block_sums;

-- The reports' columns, derived from the sums.
CREATE VIEW blocks AS
SELECT
    image_id,
    "row",
    col,
    sum_gt / white AS mu_gt,
    sqrt(var_gt) / white AS sigma_gt,
    (2 * sum_gt * sum_notta + c1) / (sum_gt * sum_gt + sum_notta * sum_notta + c1) AS ssim_l_notta,
    (2 * sqrt(var_gt * var_notta) + c2) / (var_gt + var_notta + c2) AS ssim_c_notta,
    (cov_notta + c3) / (sqrt(var_gt * var_notta) + c3) AS ssim_s_notta,
    sqrt(var_gt) / 64 * (255 / peak) AS comp_contrast_gt,
    sqrt(var_notta) / 64 * (255 / peak) AS comp_contrast_notta,
    (2 * sum_gt * sum_tta + c1) / (sum_gt * sum_gt + sum_tta * sum_tta + c1) AS ssim_l_tta, -- TTA
    (2 * sqrt(var_gt * var_tta) + c2) / (var_gt + var_tta + c2) AS ssim_c_tta, -- TTA
    (cov_tta + c3) / (sqrt(var_gt * var_tta) + c3) AS ssim_s_tta, -- TTA
    sqrt(var_tta) / 64 * (255 / peak) AS comp_contrast_tta, -- TTA
FROM block_moments
JOIN images USING (image);
