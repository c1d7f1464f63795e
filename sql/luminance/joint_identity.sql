-- The luminance report, part 4: blocks whose SSIM is 1, against blocks whose three terms are each 1.
SELECT
    count(*) FILTER (each_is_one) AS n_all_three_eq_1,
    count(*) FILTER (product_is_one) AS n_product_eq_1,
    count(*) FILTER (product_is_one AND NOT each_is_one) AS n_product_eq_1_but_not_all_three,
    count(*) FILTER (each_is_one AND NOT product_is_one) AS n_all_three_but_product_not_1
FROM (
    SELECT l * c * s = 1 AS product_is_one, l = 1 AND c = 1 AND s = 1 AS each_is_one
    FROM (SELECT ssim_l_notta AS l, ssim_c_notta AS c, ssim_s_notta AS s FROM blocks)
);
