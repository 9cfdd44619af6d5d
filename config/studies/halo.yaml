title: Halo exchange by mapping and allocation
description: >-
  A periodic grid of ranks, one a node, under several mappings. On a real machine these sizes need
  32 GiB a rank.
check: true
sweeps:
  - name: 2d
    benchmark: halo
    edge: 65536
    groups: {grid: [4x4, 8x8], mapping: [plain, cart, matched]}
    paper:
      groups:
        grid: [2x2, 3x3, 4x4, 5x5, 6x6, 7x7, 8x8, 9x9, 10x10, 11x11, 12x12]
        mapping: [plain, cart, matched]

  - name: 3d
    benchmark: halo
    edge: 1536
    groups: {grid: [3x3x3, 5x5x5], mapping: [plain, cart, matched]}
    paper:
      groups:
        grid: [3x3x3, 4x4x4, 5x5x5, 6x6x6, 7x7x7, 8x8x8]
        mapping: [plain, cart, matched]

  - name: allocations
    benchmark: halo
    edge: 1536
    groups:
      grid: 4x4x4
      allocation: [block, zigzag, fragmented]
      mapping: [cart, optimised, random]
    paper:
      timeout: 10 min  # scattered transfers are slow to simulate
      groups:
        grid: 8x8x8
        allocation: [block, zigzag, fragmented]
        mapping: [cart, optimised, random]
