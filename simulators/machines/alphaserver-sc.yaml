title: HP AlphaServer SC

references:
  dunigan2005: >-
    Dunigan, Vetter, White and Worley. Performance evaluation of the Cray X1 distributed shared
    memory architecture. IEEE Micro 25(1), 2005.
  qsnet: >-
    QsNet, in Wikipedia and netlib's overview of supercomputers. Secondary sources, seen only as
    excerpts.

facts:
  processor: {value: Alpha EV67, source: dunigan2005}
  interconnect: {value: Quadrics Elan3, source: dunigan2005}
  clock: {value: 667 MHz, source: dunigan2005}
  memory a node: {value: 2 GB, source: dunigan2005}
  caches: {value: 64 KB; 8 MB, source: dunigan2005}
  peak of a processor: {value: 1.334 Gflop/s, source: dunigan2005}
  peak memory rate: {value: 5.2 GB/s, source: dunigan2005}

topology: {kind: fat-tree, leaves: 16, spines: 4, nodes_per_leaf: 4, source: assumed}

node:
  cores: {value: 4, source: assumed}
  injection_rate: {value: 300 MB/s, source: qsnet}
  memory_rate: {value: 5.2 GB/s, source: dunigan2005}
  memory_latency: {value: 4 us, source: assumed}
  copy_rate: {value: 700 MB/s, source: assumed}
  scalar_flops: {value: 0.133 Gflop/s, source: assumed, note: A tenth of the peak.}

mpi:
  latency: {value: 5 us, source: qsnet}
  overhead: {value: 1.5 us, source: assumed}
  eager_limit: {value: 64 KiB, source: assumed}
  rate: {value: 700 MB/s, source: assumed}

network:
  hop_latency: {value: 0.05 us, source: assumed}
  links:
    spine: {rate: {value: 300 MB/s, source: qsnet}}
