title: NEC SX-8

references:
  shan: >-
    Shan and Strohmaier. Performance comparison of Cray X1E, XT3, NEC SX8, and AMD/IB. Slides,
    Lawrence Berkeley National Laboratory.

facts:
  processor: {value: NEC SX-8, source: shan}
  interconnect: {value: IXS, source: shan}
  clock: {value: 2000 MHz, source: shan}
  peak of a processor: {value: 16 Gflop/s, source: shan}
  peak memory rate: {value: 64 GB/s, source: shan}

topology: {kind: crossbar, ports: 72, source: assumed}

node:
  cores: {value: 8, source: shan}
  injection_rate: {value: 16 GB/s, source: shan}
  memory_rate: {value: 256 GB/s, source: assumed, note: A copy reads and writes.}
  memory_latency: {value: 3.5 us, source: assumed}
  scalar_flops: {value: 0.2 Gflop/s, source: assumed}
  vector_flops: {value: 6.4 Gflop/s, source: assumed, note: 40% of the peak.}
  half_rate_length: {value: 128, source: assumed}
  write_latency: {value: 20 ms, source: assumed}
  write_rate: {value: 50 MB/s, source: assumed}

mpi:
  latency: {value: 5 us, source: assumed}
  overhead: {value: 1.5 us, source: assumed}
  eager_limit: {value: 64 KiB, source: assumed}
  rate: {value: 12 GB/s, source: fitted to S1}
  duplex_rate: {value: 18 GB/s, source: fitted to S2}

network:
  hop_latency: {value: 0 us, source: assumed}
