# The table of Shan and Strohmaier, for a field of 256×256 cells and 8 slices.
title: One turn of BeamBeam3D on 128 ranks
grid: 2x4x16  # beams (x), rows (y), and the ranks of a column (z), which are numbered in a run

phases:
  - {name: green, along: z, size: 8704 B, count: 225}
  - {name: column_sum, along: z, size: 32 KiB, count: 960}
  - {name: row_sum, along: y, size: 32 KiB, count: 24}
  - {name: row_sum, along: y, size: 64 KiB, count: 21}
  - {name: field_solver, along: z, size: 4352 B, count: 660}
  - {name: row_share, along: y, size: 32 KiB, count: 24}
  - {name: row_share, along: y, size: 64 KiB, count: 21}
  - {name: beam_exchange, along: z, across: x, size: 32 KiB, count: 1024}
