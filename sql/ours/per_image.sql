-- Each image's share of the reports' counts and moments, for intervals over images.
SELECT
    image_id,
    count(*) AS n,
    count(*) FILTER (black) AS black,
    count(*) FILTER (black AND tied) AS black_ties,
    count(*) FILTER (tied AND NOT black) AS ties,
    count(*) FILTER (tied AND NOT black AND differs) AS ties_that_differ,
    count(*) FILTER (x > $domain) AS beyond,
    count(*) FILTER (x > $domain AND called) AS beyond_called_masking,
    count(*) FILTER (inside AND called) AS tp,
    count(*) FILTER (inside AND NOT called) AS fn,
    count(*) FILTER (outside AND called) AS fp,
    count(*) FILTER (outside AND NOT called) AS tn,
    [sum(m.n) FILTER (inside), sum(x) FILTER (inside), sum(y) FILTER (inside),
        sum(x * x) FILTER (inside), sum(y * y) FILTER (inside), sum(x * y) FILTER (inside)] AS moments_inside,
    [sum(m.n) FILTER (outside), sum(x) FILTER (outside), sum(y) FILTER (outside),
        sum(x * x) FILTER (outside), sum(y * y) FILTER (outside), sum(x * y) FILTER (outside)] AS moments_outside
FROM (
    SELECT
        image_id,
        1e0 AS n,
        sigma_gt AS x,
        comp_contrast_notta / 255 AS y,
        mu_gt <= $black AS black,
        ssim_l_notta = 1 AS tied,
        ssim_c_notta * ssim_s_notta < 1 AS differs,
        y <= $sigma_stat AS called,
        x <= $sigma_stat AND x <= $domain AS inside,
        x > $sigma_stat AND x <= $domain AS outside
    FROM blocks
) AS m
GROUP BY image_id
ORDER BY image_id;
