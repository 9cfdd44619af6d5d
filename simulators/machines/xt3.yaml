title: Cray XT3

references:
  shan: >-
    Shan and Strohmaier. Performance comparison of Cray X1E, XT3, NEC SX8, and AMD/IB. Slides,
    Lawrence Berkeley National Laboratory.
  redstorm: >-
    Sandia's reports on Red Storm. A secondary source, seen only as excerpts.

facts:
  processor: {value: AMD Opteron, source: shan}
  interconnect: {value: SeaStar, source: shan}
  clock: {value: 2400 MHz, source: shan}
  peak of a processor: {value: 4.8 Gflop/s, source: shan}
  peak memory rate: {value: 6.4 GB/s, source: shan}

# Jobs get nodes a cabinet at a time: 24 boards along Z, each with four nodes along Y.
topology: {kind: torus, dimensions: {x: 14, z: 24, y: 16}, bricks: [1, 24, 4], source: assumed}

node:
  cores: {value: 1, source: shan}
  injection_rate: {value: 1.1 GB/s, source: redstorm}
  memory_rate: {value: 3.2 GB/s, source: assumed}
  memory_latency: {value: 1.5 us, source: assumed}
  scalar_flops: {value: 0.48 Gflop/s, source: assumed, note: A tenth of the peak.}
  write_latency: {value: 20 ms, source: assumed}
  write_rate: {value: 50 MB/s, source: assumed}

mpi:
  latency: {value: 2 us, source: redstorm, note: "A requirement, not a measurement."}
  overhead: {value: 0.6 us, source: assumed}
  eager_limit: {value: 128 KiB, source: assumed}

network:
  hop_latency: {value: 0.1 us, source: redstorm, note: From the 5 us required of the longest route.}
  links:
    x: &link {rate: {value: 3.8 GB/s, source: shan}}
    y: *link
    z: *link
