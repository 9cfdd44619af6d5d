title: Earth Simulator

references:
  dunigan2005: >-
    Dunigan, Vetter, White and Worley. Performance evaluation of the Cray X1 distributed shared
    memory architecture. IEEE Micro 25(1), 2005.
  sciencelinks: >-
    MPI on the Earth Simulator, sciencelinks.jp abstract 03A0133869. A secondary source, seen only
    as an excerpt.

facts:
  processor: {value: NEC SX-6, source: dunigan2005}
  interconnect: {value: custom crossbar, source: dunigan2005}
  clock: {value: 500 MHz, source: dunigan2005}
  memory a node: {value: 16 GB, source: dunigan2005}
  caches: {value: none, source: dunigan2005}
  peak of a processor: {value: 8 Gflop/s, source: dunigan2005}
  peak memory rate: {value: 32 GB/s a processor, source: dunigan2005}

topology: {kind: crossbar, ports: 640, source: assumed}

node:
  cores: {value: 8, source: dunigan2005}
  injection_rate: {value: 11.8 GB/s, source: sciencelinks}
  memory_rate: {value: 256 GB/s, source: dunigan2005}
  memory_latency: {value: 4.5 us, source: assumed}
  copy_rate: {value: 15 GB/s, source: assumed}
  cache_line: {value: 8 B, source: assumed}
  stream_rate: {value: 30 GB/s, source: fitted to X3}
  total_stream_rate: {value: 213 GB/s, source: fitted to X3}
  scalar_flops: {value: 0.1 Gflop/s, source: assumed}
  vector_flops: {value: 3.2 Gflop/s, source: assumed, note: 40% of the peak.}
  half_rate_length: {value: 128, source: assumed, note: Half a vector register.}

mpi:
  latency: {value: 8 us, source: assumed}
  overhead: {value: 2 us, source: assumed}
  eager_limit: {value: 64 KiB, source: assumed}
  rate: {value: 14.8 GB/s, source: sciencelinks}

network:
  hop_latency: {value: 0 us, source: assumed}
  barrier: {value: 3.3 us, source: sciencelinks}
