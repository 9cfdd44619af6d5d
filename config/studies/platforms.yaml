title: MPI bandwidth within a node and between two
description: A blocking ping-pong, to set one platform beside another.

sweeps:
  - name: pingpong
    benchmark: pingpong
    size: {from: 8 B, to: 16 MiB, factor: 2}
    pairs: [within-node, between-nodes]
