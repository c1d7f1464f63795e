-- The luminance report, part 3 (described, not printed): the commonest means, as grey levels, and how many are uniform blocks.
SELECT
    round(255 * mu_gt, 6) AS grey_level,
    count(*) AS n_blocks,
    count_if(sigma_gt <= $black) AS n_uniform
FROM blocks
WHERE mu_gt > $black
GROUP BY mu_gt
ORDER BY n_blocks DESC, mu_gt
LIMIT $top;
