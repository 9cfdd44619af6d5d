title: Memory bandwidth
description: The STREAM triad on one processor of a node, and on eight.

sweeps:
  - name: triad
    benchmark: stream
    groups: {ranks: [1, 8], per_node: 8}
