title: One pair and many
description: >-
  Blocking ping-pong and exchange between one pair, and then between many at once. Pairs whose ranks
  share a node also share its network adapter.

sweeps:
  - name: single
    benchmark: [pingpong, exchange]
    size: {from: 8 B, to: 2 MiB, factor: 8}
    pairs: [within-node, between-nodes]
    paper:
      size: {from: 8 B, to: 4 MiB, factor: 2}

  # A rank's partner is its number XOR (ranks - 1). The ranks fill one node, then two, and then
  # meet on the links too.
  - name: many
    benchmark: multipair
    size: {from: 8 B, to: 2 MiB, factor: 8}
    pairs: {pattern: xor, ranks: {from: 2, to: 64, factor: 2}, per_node: all}
    paper:
      size: {from: 8 B, to: 4 MiB, factor: 2}
      pairs: {pattern: xor, ranks: {from: 2, to: 256, factor: 2}, per_node: all}
