# The profile of `snakemake --profile slurm`. What to ask of Slurm is in the site's own file.
cores: 2  # for the table and the reports, which are made on the login node
resources:
  slurm_jobs: 1  # measurements that ran side by side could share links, and disturb each other
quiet: [all]  # Hopmark tells its own progress
