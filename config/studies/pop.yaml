title: POP at one degree
description: The vectorised ocean with tuned MPI, over processor counts.
timeout: 10 min

sweeps:
  - name: mpi
    benchmark: pop
    groups: {ranks: [8, 32], per_node: all}
    paper:
      groups: {ranks: [4, 8, 16, 32, 42, 64, 96, 128, 192, 256], per_node: all}
