title: An Opteron cluster with InfiniBand

references:
  shan: >-
    Shan and Strohmaier. Performance comparison of Cray X1E, XT3, NEC SX8, and AMD/IB. Slides,
    Lawrence Berkeley National Laboratory.

facts:
  processor: {value: AMD Opteron, source: shan}
  interconnect: {value: InfiniBand, source: shan}
  clock: {value: 2200 MHz, source: shan}
  peak of a processor: {value: 4.4 Gflop/s, source: shan}
  peak memory rate: {value: 6.4 GB/s, source: shan}

topology: {kind: fat-tree, leaves: 24, spines: 12, nodes_per_leaf: 12, source: assumed}

node:
  cores: {value: 2, source: shan}
  injection_rate: {value: 0.8 GB/s, source: fitted to S1}
  duplex_rate: {value: 0.9 GB/s, source: fitted to S2, note: The PCI bus.}
  memory_rate: {value: 3.2 GB/s, source: assumed}
  memory_latency: {value: 1.5 us, source: assumed}
  scalar_flops: {value: 0.44 Gflop/s, source: assumed, note: A tenth of the peak.}
  write_latency: {value: 2 ms, source: assumed, note: The slides find its I/O the best.}
  write_rate: {value: 50 MB/s, source: assumed}

mpi:
  latency: {value: 5 us, source: assumed}
  overhead: {value: 0.6 us, source: assumed}
  eager_limit: {value: 16 KiB, source: assumed}

network:
  hop_latency: {value: 0.2 us, source: assumed}
  links:
    spine: {rate: {value: 1 GB/s, source: shan}}
