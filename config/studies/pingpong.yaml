title: Point-to-point latency and bandwidth
description: One pair of ranks, in each kind of place that the target has.
check: true
point_limit: 300 ms

sweeps:
  - name: sizes
    benchmark: [latency, bandwidth, bibandwidth]
    size: {from: 1 B, to: 4 MiB, factor: 2}
    pairs: available

paper:
  launches: 30
  point_limit: 2 s
