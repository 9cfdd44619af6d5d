title: One pair and many
description: >-
  Blocking ping-pong and exchange between one pair, and then between many at once. Pairs whose ranks
  share a node also share its network adapter.

sweeps:
  - name: single
    benchmark: [pingpong, exchange]
    size: {from: 8 B, to: 2 MiB, factor: 8}
    pairs: available
    paper:
      size: {from: 8 B, to: 4 MiB, factor: 2}

  # Two full nodes; the partner of a rank is its number XOR (ranks - 1), so on the other node.
  - name: many
    benchmark: multipair
    size: {from: 8 B, to: 2 MiB, factor: 8}
    pairs: {pattern: xor, ranks: [2, 4, 8, 16], per_node: [1, 2, 4, 8]}
    zip: [ranks, per_node]
    paper:
      size: {from: 8 B, to: 4 MiB, factor: 2}
