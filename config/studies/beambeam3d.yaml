title: BeamBeam3D
description: A turn of two colliding beams, over processor counts. Run multipair too, for the models.
timeout: 20 min

sweeps:
  - name: beams
    benchmark: beambeam3d
    # Both as in the program's own source.
    numbering: rows-first
    barriers: around-sums
    groups: {ranks: [32, 64], per_node: all}
    paper:
      simulate: half
      groups: {ranks: [32, 64, 128, 256], per_node: all}
