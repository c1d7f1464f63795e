-- Format 1. A change here needs a new format version and a migration.
-- Here and in blocks.sql, only a file built with TTA gets the lines marked so.
CREATE TABLE upscale_audit (key VARCHAR PRIMARY KEY, value VARCHAR NOT NULL);

-- One row for each image that belongs here. It is `done` once its blocks are stored.
CREATE TABLE images (
    image INTEGER PRIMARY KEY,
    image_id VARCHAR NOT NULL,
    done BOOLEAN NOT NULL DEFAULT false,
    width INTEGER,
    height INTEGER,
    from_colour BOOLEAN,
    gt_sha256 VARCHAR,
    notta_sha256 VARCHAR,
    tta_sha256 VARCHAR
);

-- Exact sums over each block: of the pixels, their squares, and their products with the original's.
-- `peak` is the value of white.
CREATE TABLE block_sums (
    image INTEGER,
    "row" INTEGER,
    col INTEGER,
    peak INTEGER,
    sum_gt BIGINT,
    squares_gt BIGINT,
    sum_notta BIGINT,
    squares_notta BIGINT,
    products_notta BIGINT,
    sum_tta BIGINT, -- TTA
    squares_tta BIGINT, -- TTA
    products_tta BIGINT, -- TTA
);
