title: The evolution of POP on a Cray X1
description: Each version of the code, its timelines, and the update of the OS.
timeout: 20 min

sweeps:
  - name: original
    <<: &scaling
      benchmark: pop
      groups: {ranks: [8, 32], per_node: all}
      paper:
        groups: {ranks: {from: 4, to: 256, factor: 2}, per_node: all}
    code: unvectorised
    packing: derived-types
    messages: many-small
  - {name: vectorised, <<: *scaling, packing: derived-types, messages: many-small}
  - name: hybrid
    <<: *scaling
    paradigm: coarray
    paper:
      groups: {ranks: [4, 8, 16, 32, 42, 64, 96, 128, 192, 256], per_node: all}

  - name: tuning
    benchmark: pop
    packing: [derived-types, packed]
    messages: [many-small, few-large]
    order: [receive-first, send-first]
    grids: 1
    groups: {ranks: 16, per_node: all}
    paper:
      groups: {ranks: 128, per_node: all}

  - name: timelines
    <<: &traced
      benchmark: pop
      trace: traced
      grids: 1
      groups: {ranks: 16, per_node: all}
      paper:
        groups: {ranks: 128, per_node: all}
    code: [unvectorised, vectorised, vectorised, vectorised]
    packing: [derived-types, derived-types, packed, packed]
    messages: [many-small, many-small, few-large, few-large]
    paradigm: [mpi, mpi, mpi, coarray]
    zip: [code, packing, messages, paradigm]

  - name: os
    <<: *traced
    paradigm: coarray
    variant: [unsynchronised, global-clock]
    launches: 3
    min_samples: 5

  - name: tenth
    <<: &tenth {benchmark: pop, nx: 3200, ny: 2400, grids: 5, paradigm: coarray}
    groups: {ranks: 32, per_node: all}
    paper:
      groups: {ranks: [64, 84, 128, 192, 256, 336, 512], per_node: all}

  - name: tenth-torus
    <<: *tenth
    variant: torus
    groups: {ranks: 48, per_node: all}
    paper:
      groups: {ranks: 750, per_node: all}
