# docs/simulator.md says what each parameter does.
title: Cray Gemini (Blue Waters)

references:
  pena2013: >-
    Peña, Carvalho, Dinan, Balaji, Thakur and Gropp. Analysis of topology-dependent MPI performance
    on Gemini networks. EuroMPI 2013.
  icpads2012: >-
    Link peaks of the Gemini network of Hopper, doi:10.1109/ICPADS.2012.81. A secondary source,
    seen only as an excerpt.

topology:
  kind: torus
  dimensions: {x: 23, y: 24, z: 24}
  nodes_per_router: 2
  nodes_along: y
  bricks: [4, 2, 8]
  source: pena2013

node:
  cores: {value: 16, source: pena2013}
  injection_rate: {value: 8 GB/s, source: fitted to G1}
  memory_rate: {value: 10 GB/s, source: assumed}
  memory_latency: {value: 0.7 us, source: assumed}
  copy_rate: {value: 5 GB/s, source: assumed}
  cache_line: {value: 64 B, source: assumed}

mpi:
  latency: {value: 1.5 us, source: fitted to G1}
  overhead: {value: 0.3 us, source: assumed}
  eager_limit: {value: 8 KiB, source: assumed}

network:
  hop_latency: {value: 0.1 us, source: fitted to G1}
  payload_share:
    value: 85.3%
    source: fitted to G1 and G5
    note: The most at which one pair, held to the injection rate, fills an X or Z link.
  port_rate:
    value: 16 GB/s
    source: fitted to G2, G4 and G6
    note: >-
      The least that lets one pair keep its rate through a router (G2) and both ways at one hop (G4).
      G6 did not set the figure, but this form of limit was chosen with G6 in view.
  links:
    x:
      rate: {value: 9.375 GB/s, source: icpads2012}
      efficiency_by_hops:
        value: {2: 69%, 4: 48.3%, 7: 45%}
        source: fitted to G3
        note: Z's, over 1.45 from 2 to 6 hops.
    y:
      rate: {value: 4.68 GB/s, source: icpads2012}
      efficiency_by_hops:
        value: {4: 70%, 7: 45%}
        source: assumed
        note: As along Z.
      slow:
        value: {every: 5, share: 80%}
        source: assumed
        note: That every fifth link crosses cabinets and is slower is published; by how much is not.
    z:
      rate: {value: 9.375 GB/s, source: icpads2012}
      efficiency_by_hops:
        value: {4: 70%, 7: 45%}
        source: fitted to G2
        note: Beyond 6 hops the paper gives only a bound, of under a half.
