"""Z3's terms: how they are printed, examined and exported."""
