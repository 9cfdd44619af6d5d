# What `snakemake` and `hopmark run` measure when no study or target is named.
runs:
  - {study: pingpong, target: localhost}
  - {study: paradigms, target: localhost}
  - {study: hops, target: gemini}
  - {study: paths, target: gemini}
  - {study: cube, target: gemini}
  - {study: halo, target: gemini}
  - {study: x1, target: x1}
  - {study: stream, target: earth-simulator}
  - {study: platforms, target: x1}
  - {study: platforms, target: earth-simulator}
  - {study: platforms, target: altix}
  - {study: platforms, target: alphaserver-sc}
  - {study: platforms, target: p690-hps}
  - {study: platforms, target: p690-switch2}

label: default        # a new label measures everything again; `auto` makes a dated one
scale: quick          # or `paper`
oversubscribe: false  # `true` allows more ranks than CPUs, and marks those measurements
results: results      # the folder for all output
