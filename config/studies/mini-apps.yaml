title: Mini-apps on two ranks
description: Small problems that any machine can compute, with their answers checked.
check: true
launches: 3
min_samples: 3
paper: {launches: 10}

sweeps:
  - name: pop
    benchmark: pop
    nx: 96
    ny: 96
    code: [unvectorised, vectorised]
    trace: traced
    groups: &two {ranks: 2, per_node: 2}

  - {name: gyro, benchmark: gyro, modes: 16, radii: 100, velocities: 64, trace: traced, groups: *two}

  - name: beams
    benchmark: beambeam3d
    nx: 32
    ny: 32
    slices: 4
    particles: 50000
    trace: traced
    groups: *two
