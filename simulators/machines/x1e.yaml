title: Cray X1E

references:
  shan: >-
    Shan and Strohmaier. Performance comparison of Cray X1E, XT3, NEC SX8, and AMD/IB. Slides,
    Lawrence Berkeley National Laboratory.

facts:
  processor: {value: Cray X1E MSP, source: shan}
  interconnect: {value: Cray X1E, source: shan}
  clock: {value: 1130 MHz, source: shan}
  peak of a processor: {value: 18 Gflop/s, source: shan}
  peak memory rate: {value: 34 GB/s, source: shan}

# As on the X1, a router stands for a stack of eight nodes.
topology: {kind: hypercube, dimensions: 4, nodes_per_router: 8, source: shan}

node:
  cores: {value: 4, source: shan}
  injection_rate: {value: 25.6 GB/s, source: shan, note: That of a link.}
  memory_rate: {value: 68 GB/s, source: assumed, note: A copy reads and writes.}
  memory_latency: {value: 6.3 us, source: assumed}
  scalar_flops: {value: 0.41 Gflop/s, source: assumed}
  vector_flops: {value: 3.7 Gflop/s, source: assumed, note: "The X1's, scaled by the clock."}
  half_rate_length: {value: 32, source: assumed}
  write_latency: {value: 20 ms, source: assumed}
  write_rate: {value: 50 MB/s, source: assumed}

mpi:
  latency: {value: 7.3 us, source: assumed, note: The X1's.}
  overhead: {value: 2.9 us, source: assumed}
  eager_limit: {value: 64 KiB, source: assumed}
  rate: {value: 14 GB/s, source: fitted to S1}
  duplex_rate: {value: 21 GB/s, source: fitted to S2}

network:
  hop_latency: {value: 0.45 us, source: assumed}
  links:
    link: {rate: {value: 25.6 GB/s, source: shan}}
