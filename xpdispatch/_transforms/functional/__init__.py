"""`grad`, `vmap` and their kin: their arguments and checks, which every backend shares."""
