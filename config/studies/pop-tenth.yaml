title: POP at a tenth of a degree
description: The vectorised ocean on 3200×2400×40 cells, with tuned MPI.
timeout: 20 min

sweeps:
  - name: tenth
    benchmark: pop
    nx: 3200
    ny: 2400
    grids: 5
    groups: {ranks: 32, per_node: all}
    paper:
      groups: {ranks: [64, 84, 128, 192, 256, 336, 512, 750, 840, 1280, 1920], per_node: all}
