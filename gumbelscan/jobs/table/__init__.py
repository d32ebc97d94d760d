"""`table`: the paper's Table 1 and Figures 4 and 5."""
