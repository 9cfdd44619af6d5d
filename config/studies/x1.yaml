title: Paradigms on a Cray X1
description: The microbenchmarks of Dunigan et al., for nodes of four MSPs or sixteen SSPs.
check: true

sweeps:
  - name: hops
    benchmark: latency
    size: 8 B
    pairs: {hops: 0..4}

  - name: remote
    benchmark: remote_bandwidth
    paradigm: &all [mpi, rma, shmem, coarray, upc]
    size: {from: 8 B, to: 2 MiB, factor: 8}
    pairs: between-nodes

  - name: msp
    benchmark: stream
    groups: {ranks: [1, 4], per_node: 4}

  - name: ssp
    benchmark: stream
    variant: ssp
    groups: {ranks: [4, 16], per_node: 16}

  - name: traffic
    benchmark: stream
    paradigm: coarray
    elements: 1000000
    kernel: [triad, idle]
    traffic: [get, put]
    groups: {ranks: [1, 2, 6, 7, 12]}
    exclude: [{kernel: idle, ranks: 1}]
    paper:
      groups: {ranks: 1..16}

  - name: halo
    benchmark: wallcraft
    paradigm: *all
    size: {from: 8 B, to: 256 KiB, factor: 8}
    groups: {ranks: 16, per_node: 4}
    paper:
      size: {from: 8 B, to: 1 MiB, factor: 2}

  - name: sums
    benchmark: [global_sum, barrier]
    paradigm: *all
    algorithm: [library, gather]
    groups: {ranks: [4, 32], per_node: 4}
    paper:
      timeout: 10 min
      groups: {ranks: {from: 4, to: 512, factor: 2}, per_node: 4}
