title: IBM p690 with SP Switch2

references:
  dunigan2005: >-
    Dunigan, Vetter, White and Worley. Performance evaluation of the Cray X1 distributed shared
    memory architecture. IEEE Micro 25(1), 2005.
  numalink: >-
    SGI's page on NUMAlink: a vendor's claims, for its own and its competitors' networks. A secondary
    source, seen only as an excerpt.

facts:
  processor: {value: POWER4, source: dunigan2005}
  interconnect: {value: SP Switch2, source: dunigan2005}
  clock: {value: 1300 MHz, source: dunigan2005}
  memory a node: {value: 32 GB, source: dunigan2005}
  caches: {value: 32 KB; 1.5 MB; 128 MB, source: dunigan2005}
  peak of a processor: {value: 5.2 Gflop/s, source: dunigan2005}
  peak memory rate: {value: 51 GB/s an MCM, source: dunigan2005}

topology: {kind: crossbar, ports: 27, source: assumed}

node:
  cores: {value: 32, source: assumed}
  nics: {value: 2, source: assumed}
  injection_rate: {value: 0.5 GB/s, source: numalink}
  memory_rate: {value: 51 GB/s, source: dunigan2005}
  memory_latency: {value: 3.5 us, source: assumed}
  copy_rate: {value: 1.5 GB/s, source: assumed}
  cache_line: {value: 128 B, source: assumed}
  scalar_flops: {value: 0.52 Gflop/s, source: assumed, note: A tenth of the peak.}

mpi:
  latency: {value: 18 us, source: numalink}
  overhead: {value: 1.5 us, source: assumed}
  eager_limit: {value: 64 KiB, source: assumed}
  rate: {value: 1.5 GB/s, source: assumed}

network:
  hop_latency: {value: 0 us, source: assumed}
