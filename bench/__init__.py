"""`make bench`: Hopmark's own speed and accuracy, as ratios within one run."""
