-- The masking report, Table 2: the rule that reads only the reconstruction, scored against the original.
WITH calls AS (
    SELECT sigma_gt <= $sigma_stat AS is_masking, comp_contrast_notta / 255 <= $sigma_stat AS called_masking
    FROM blocks
    WHERE sigma_gt <= $domain
),
cells AS (
    SELECT
        count(*) FILTER (is_masking AND called_masking) AS tp,
        count(*) FILTER (is_masking AND NOT called_masking) AS fn,
        count(*) FILTER (called_masking AND NOT is_masking) AS fp,
        count(*) FILTER (NOT (is_masking OR called_masking)) AS tn
    FROM calls
)
SELECT
    tp + fn + fp + tn AS n_total,
    tp + fn AS n_true_masking,
    fp + tn AS n_true_non_masking,
    tp AS true_positive,
    fn AS false_negative,
    fp AS false_positive,
    tn AS true_negative,
    round(100 * (tp + tn) / nullif(n_total, 0), 4) AS accuracy_pct,
    round(100 * tp / nullif(n_true_masking, 0), 4) AS recall_masking_pct,
    round(100 * tn / nullif(n_true_non_masking, 0), 4) AS recall_non_masking_pct
FROM cells;
