title: Collectives in the rows and planes of a cube
description: Alltoall and allgather in all rows, or all planes, of a block of nodes at once.
sweeps:
  - name: rows
    benchmark: [alltoall, allgather]
    size: {from: 1 B, to: 1 MiB, factor: 32}
    groups: {grid: 7x7x7, mapping: matched, split: [x, y, z]}
    paper: &every_size
      size: {from: 1 B, to: 1 MiB, factor: 2}
  - name: planes
    benchmark: [alltoall, allgather]
    size: [1 B, 1 KiB, 1 MiB]
    groups: {grid: 7x7x7, mapping: matched, split: [xy, xz, yz]}
    paper: *every_size
