"""SSIM's terms over 8×8 blocks, and the database that holds them."""
