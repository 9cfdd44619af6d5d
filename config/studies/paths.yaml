title: One path and two side by side
description: Whether two pairs on neighbouring paths of a torus get more than one pair does.
sweeps:
  - name: paths
    benchmark: multipair
    loop: bandwidth
    size: 1 MiB
    pairs: {hops: 1..6, along: [x, y, z], paths: [1, 2]}
    paper:
      pairs: {hops: 1..11, along: [x, y, z], paths: [1, 2]}
