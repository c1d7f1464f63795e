-- For one connection, shows the TTA columns under the names that the queries read.
CREATE TEMP VIEW blocks AS
SELECT * REPLACE (
    ssim_l_tta AS ssim_l_notta,
    ssim_c_tta AS ssim_c_notta,
    ssim_s_tta AS ssim_s_notta,
    comp_contrast_tta AS comp_contrast_notta
)
FROM memory.main.blocks;
