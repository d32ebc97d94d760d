# The experiment of Booth and Li (2007): a Gumbel mixture for every image column, and its modes as points.
#   gumbelscan run scans -o out --config paper
method: paper

# The paper takes every column of the image as it is. If your exports have a screen around the scan, use auto.
window: full
