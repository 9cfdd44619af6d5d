"""The logic behind the Snakefile, whose rules hold none."""
