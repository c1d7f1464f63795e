-- One number for each image's block means and their places, to compare databases.
SELECT image_id, sum(hash(CAST("row" AS INTEGER), CAST(col AS INTEGER), mu_gt)) AS digest FROM blocks GROUP BY image_id;
