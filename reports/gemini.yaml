title: Distance and direction on a simulated Cray Gemini torus
studies: [hops]
targets: ["gemini*"]

abstract: >
  We repeat the point-to-point experiments of Peña et al. [@pena2013] on a simulation of the whole
  Blue Waters torus. A short message takes {base_latency}, and {hop_latency} more for each hop. Long
  messages peak at {peak}, but distance costs them far more than it costs short ones: along Z, the
  far half of the ring gets {z_far} of a neighbour's rate. At equal distances Z is up to {z_over_x}
  quicker than X. The machine was calibrated on these very results, so they check the model and
  predict nothing.

introduction: >
  Gemini joins its routers in a three-dimensional torus whose dimensions are not alike. X and Z have
  twice the links of Y, and each router serves two nodes. Peña et al. [@pena2013] found that on Blue
  Waters the rate between two nodes depends on both their distance and their direction, in ways that
  the link counts alone do not explain. A model that is to say anything about collectives or
  stencils on this network must first get those pairs right.

method: >
  Hops are counted between routers, so the two nodes of one router are zero hops apart. The original
  counts those two nodes as neighbours along Y. We read its “1 MB” as 1 MiB, the size that the OSU
  benchmarks use.

sections:
  - title: Latency
    text: >
      Latency grows in a straight line with distance, alike in all dimensions ([@latency]). The line
      starts at {base_latency} and rises by {hop_latency} a hop, to {far_latency} at the farthest
      distance measured.
    figures:
      - id: latency
        caption: One-way time of an 8-byte message, by distance. The three curves coincide.
        where: {benchmark: latency, size: 8 B, hops: 1..12}
        x: hops
        y: time
        y_title: One-way time

  - title: Transfer rate
    text: >
      Two nodes of one router reach {peak}, the limit of injection. Along Z the rate holds at
      {z_near} of a neighbour's to three hops, then falls to {z_middle} and, beyond six hops, to
      {z_far} ([@unidirectional]). X falls sooner, so that between two and six hops Z leads it by
      up to {z_over_x}. Farther out Z has {z_over_x_far} of the rate of X. Y, with half the links,
      gives a neighbour {y_over_z} of the rate along Z.


      In both directions at once, neighbours along Z exchange {both_ways} ([@bidirectional]). No
      longer route keeps more than {both_ways_beyond} of its dimension's one-hop rate. Distance
      matters little to short messages, whose rate is set by the processor ([@sizes]).
    figures:
      - id: unidirectional
        caption: Rate of 1 MiB messages in one direction. The counterpart of figure 3a of [@pena2013].
        where: {benchmark: bandwidth, size: 1 MiB, hops: 1..12}
        x: hops
        y: bandwidth
      - id: bidirectional
        caption: Rate of 1 MiB messages in both directions. The counterpart of figure 3b of [@pena2013].
        where: {benchmark: bibandwidth, size: 1 MiB, hops: 1..12}
        x: hops
        y: bandwidth
      - id: sizes
        caption: Rate in one direction along Z, by message size.
        where: {benchmark: bandwidth, along: z, hops: [1, 4, 8]}
        y: bandwidth

discussion: >
  Cray did not disclose why rates fall with distance. The model therefore takes the fall as given,
  in a table of efficiency by route length, and does not explain it. The loss in both directions at
  once comes from a limit on what a router passes on; that there is a loss is published, but its
  size is our assumption. The text of the original gives rates only relative to each other, so our
  absolute rates rest on the peaks of injection and links, and are upper bounds.


  The original also reports that at twelve hops Z leads X by 60%, and offers no cause. We do not
  reproduce that: on a ring of the published length, no two routers along X are that far apart.
  Exactly half way round a ring, the two directions of a pair take opposite halves and share no
  router, which is why the bidirectional rate rises again at the last point along Z.

numbers:
  base_latency:
    metric: time
    where: &every_ring {benchmark: latency, size: 8 B, hops: 1..11, along: [x, y, z]}
    reduce: intercept
    over: hops
  hop_latency: {metric: time, where: *every_ring, reduce: slope, over: hops}
  far_latency: {metric: time, where: {benchmark: latency, size: 8 B}, reduce: max}
  peak: {metric: bandwidth, where: {benchmark: bandwidth, size: 4 MiB, hops: 0..11}, reduce: max}
  z_near:
    metric: bandwidth
    where: {benchmark: bandwidth, size: 1 MiB, along: z, hops: 2..3}
    against: {hops: 1}
  z_middle:
    metric: bandwidth
    where: {benchmark: bandwidth, size: 1 MiB, along: z, hops: 4..6}
    against: {hops: 1}
  z_far:
    metric: bandwidth
    where: {benchmark: bandwidth, size: 1 MiB, along: z, hops: 7..12}
    against: {hops: 1}
  z_over_x:
    metric: bandwidth
    where: {benchmark: bandwidth, size: 1 MiB, along: z, hops: 2..6}
    against: {along: x}
    as: gain
    reduce: max
  z_over_x_far:
    metric: bandwidth
    where: {benchmark: bandwidth, size: 1 MiB, along: z, hops: 7..11}
    against: {along: x}
  y_over_z:
    metric: bandwidth
    where: {benchmark: bandwidth, size: 1 MiB, along: y, hops: 1}
    against: {along: z}
  both_ways: {metric: bandwidth, where: {benchmark: bibandwidth, size: 1 MiB, along: z, hops: 1}}
  both_ways_beyond:
    metric: bandwidth
    where: {benchmark: bibandwidth, size: 1 MiB, along: [x, y, z], hops: 2..11}
    against: {hops: 1}
    reduce: max

claims:
  - id: G1
    role: calibration
    checks:
      - {what: MPI latency, number: base_latency, equals: 1.5 us}
      - {what: Latency of each further router, number: hop_latency, equals: 0.1 us}
      - {what: Highest rate of one pair, number: peak, at_most: 8 GB/s}
  - id: G2
    role: calibration
    checks:
      - {what: "Rate along Z at 2–3 hops, over 1 hop", number: z_near, equals: 100%}
      - {what: "Rate along Z at 4–6 hops, over 1 hop", number: z_middle, equals: 70%}
      - {what: "Rate along Z at 7–12 hops, over 1 hop", number: z_far, below: 50%}
  - id: G3
    role: calibration
    checks:
      - {what: Largest lead of Z over X at 2–6 hops, number: z_over_x, equals: 45%}
      - {what: Rate along Z over X at 7–11 hops, number: z_over_x_far, equals: 100%}
  - id: G4
    role: calibration
    checks:
      - what: Best bidirectional rate at 2–11 hops, over 1 hop
        number: both_ways_beyond
        below: 100%
        by: 5%

references:
  pena2013: >-
    Peña, Carvalho, Dinan, Balaji, Thakur and Gropp. Analysis of topology-dependent MPI performance
    on Gemini networks. EuroMPI 2013.
