title: Latency under congestion
description: A quarter of the nodes is timed, while the others are quiet or load the network.
launches: 3
min_samples: 200
sweeps:
  - name: congestion
    benchmark: congestion
    size: [8 B, 8 KiB]
    victim: [ring, allreduce]
    load: [quiet, alltoall, incast]
    groups: {ranks: 32}
    paper:
      groups: {ranks: all}
paper: {launches: 10, min_samples: 2000, timeout: 10 min}
