# What `snakemake` and `hopmark run` measure when no study or target is named.
runs:
  - {study: pingpong, target: localhost}
  - {study: hops, target: gemini}

label: default        # a new label measures everything again; `auto` makes a dated one
scale: quick          # or `paper`
oversubscribe: false  # `true` allows more ranks than CPUs, and marks those measurements
results: results      # the folder for all output
