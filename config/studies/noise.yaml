title: Operating system noise
description: How often, and for how long, a rank is kept from its work.
launches: 3
budget: 500 ms
min_samples: 1000
sweeps:
  - name: quanta
    benchmark: noise
    steps: [5000, 20000, 100000, 500000]
    groups: {ranks: all}
paper: {launches: 10, budget: 10 s}
