title: SGI Altix

references:
  dunigan2005: >-
    Dunigan, Vetter, White and Worley. Performance evaluation of the Cray X1 distributed shared
    memory architecture. IEEE Micro 25(1), 2005.
  numalink: >-
    SGI's page on NUMAlink: a vendor's claims, for its own and its competitors' networks. A secondary
    source, seen only as an excerpt.

facts:
  processor: {value: Itanium 2, source: dunigan2005}
  interconnect: {value: NUMAlink, source: dunigan2005}
  clock: {value: 1500 MHz, source: dunigan2005}
  memory a node: {value: 512 GB, source: dunigan2005}
  caches: {value: 32 KB; 256 KB; 6 MB, source: dunigan2005}
  peak of a processor: {value: 6 Gflop/s, source: dunigan2005}
  peak memory rate: {value: 6.4 GB/s, source: dunigan2005}

# One system image, but to the network a node is two processors on one bus.
topology: {kind: fat-tree, leaves: 16, spines: 8, nodes_per_leaf: 8, source: assumed}

node:
  cores: {value: 2, source: assumed}
  injection_rate: {value: 3.2 GB/s, source: numalink}
  memory_rate: {value: 6.4 GB/s, source: dunigan2005}
  memory_latency: {value: 0.9 us, source: assumed}
  copy_rate: {value: 1.6 GB/s, source: assumed}
  cache_line: {value: 128 B, source: assumed}
  scalar_flops: {value: 0.6 Gflop/s, source: assumed, note: A tenth of the peak.}

mpi:
  latency: {value: 1 us, source: numalink}
  overhead: {value: 0.3 us, source: assumed}
  eager_limit: {value: 64 KiB, source: assumed}
  rate:
    value: 1.1 GB/s
    source: fitted to X8
    note: At this rate the X1 draws level at 8 KB. At the vendor's link rate, it would at 27 KB.

network:
  hop_latency: {value: 0.05 us, source: assumed}
  links:
    spine: {rate: {value: 3.2 GB/s, source: numalink}}
