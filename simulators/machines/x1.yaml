title: Cray X1 (Phoenix, at Oak Ridge)

references:
  dunigan2005: >-
    Dunigan, Vetter, White and Worley. Performance evaluation of the Cray X1 distributed shared
    memory architecture. IEEE Micro 25(1), 2005.

facts:
  processor: {value: Cray X1 MSP, source: dunigan2005}
  interconnect: {value: Cray X1, source: dunigan2005}
  clock: {value: 800 MHz, source: dunigan2005}
  memory a node: {value: 16 GB, source: dunigan2005}
  caches: {value: 16 KB scalar; 2 MB an MSP, source: dunigan2005}
  peak of a processor: {value: 12.8 Gflop/s, source: dunigan2005}
  peak memory rate: {value: 26 GB/s an MSP, source: dunigan2005}

# A router stands for a stack, whose eight nodes are joined directly.
topology: {kind: hypercube, dimensions: 4, nodes_per_router: 8, source: dunigan2005}

node:
  cores: {value: 4, source: dunigan2005}
  injection_rate: {value: 51.2 GB/s, source: dunigan2005, note: 32 links of 1.6 GB/s.}
  remote_rate: {value: 30 GB/s, source: fitted to X2}
  memory_rate: {value: 204 GB/s, source: dunigan2005}
  memory_latency: {value: 6.3 us, source: assumed}
  copy_rate: {value: 12 GB/s, source: assumed, note: "Half the triad's, as a copy reads and writes."}
  cache_line: {value: 16 B, source: dunigan2005, note: A random stride costs twice a unit one.}
  stream_rate: {value: 24 GB/s, source: fitted to X3}
  total_stream_rate: {value: 84 GB/s, source: fitted to X3}
  free_readers:
    value: 5
    source: fitted to X5
    note: The paper says when the triad slows, not how far or why.
  scalar_flops: {value: 0.287 Gflop/s, source: fitted to P1}
  vector_flops: {value: 2.6 Gflop/s, source: fitted to P1}
  half_rate_length: {value: 32, source: assumed, note: Half a vector register.}

mpi:
  latency: {value: 7.3 us, source: fitted to X1}
  overhead: {value: 2.9 us, source: assumed, note: It leaves 1.5 us to the hardware.}
  eager_limit: {value: 64 KiB, source: assumed}
  rate: {value: 12 GB/s, source: fitted to X1}
  datatype_overhead: {value: 0.1 us, source: assumed, note: The scalar unit walks the type.}

paradigms:
  coarray: {overhead: {value: 0.05 us, source: assumed, note: The compiler emits loads and stores.}}
  shmem: {overhead: {value: 0.5 us, source: assumed, note: A library call on a slow scalar unit.}}
  upc: {overhead: {value: 2 us, source: assumed, note: The paper calls it not yet optimised.}}

network:
  hop_latency: {value: 0.45 us, source: fitted to X1}
  barrier: {value: 5 us, source: fitted to X4}
  links:
    link: {rate: {value: 102.4 GB/s, source: assumed}}

variants:
  # Each of an MSP's four SSPs is a processor of its own.
  ssp:
    node:
      cores: {value: 16, source: dunigan2005}
      stream_rate: {value: 10 GB/s, source: fitted to X3}
      total_stream_rate: {value: 90 GB/s, source: fitted to X3}
      copy_rate: {value: 5 GB/s, source: assumed}
  # Before and after the update of the OS that put its interrupts on a global clock.
  unsynchronised:
    noise: {os: {value: {every: 10 ms, lasts: 100 us}, source: assumed}}
  global-clock:
    noise: {os: {value: {every: 10 ms, lasts: 100 us, in_step: true}, source: assumed}}
  # Above 128 nodes, the stacks are the third dimension of a torus. This is the largest, of 1,024.
  torus:
    topology: {kind: torus, dimensions: {x: 16, y: 8}, nodes_per_router: 8, source: assumed}
    network:
      links:
        x: {rate: {value: 102.4 GB/s, source: assumed}}
        y: {rate: {value: 102.4 GB/s, source: assumed}}
