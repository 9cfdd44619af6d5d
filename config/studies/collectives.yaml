title: Collectives within and across switches
description: >-
  The same nodes, in groups of the same sizes: first each under one switch, then spread over several.
check: true
sweeps:
  - name: switches
    benchmark: [alltoall, allgather]
    size: {from: 8 B, to: 256 KiB, factor: 8}
    groups: {ranks: 64, split: [within-switch, across-switches]}
    paper:
      size: {from: 1 B, to: 1 MiB, factor: 2}
