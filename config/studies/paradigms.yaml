title: MPI, SHMEM, coarrays and UPC
description: The same kernels in each paradigm that the target has a compiler for.
check: true
launches: 2
budget: 5 ms

sweeps:
  - name: latency
    benchmark: remote_latency
    paradigm: &all [mpi, rma, shmem, coarray, upc]
    operation: [put, get]
    size: [8 B, 512 B, 32 KiB]
    pairs: available

  - name: rate
    benchmark: remote_bandwidth
    paradigm: *all
    operation: [put, get]
    size: {from: 8 B, to: 2 MiB, factor: 8}
    pairs: available

  - name: kernels
    benchmark: [wallcraft, global_sum, barrier]
    paradigm: *all
    algorithm: [library, gather]
    size: {from: 8 B, to: 256 KiB, factor: 8}
    groups: {ranks: 2, per_node: 2}  # as any machine has; on a cluster, raise it

paper: {launches: 10, budget: 20 ms}
