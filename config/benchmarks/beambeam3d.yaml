title: BeamBeam3D
method: >-
  A proxy with the structure and the messages of BeamBeam3D, and not that program. The time is that
  of one turn. A simulation charges assumed arithmetic and, unless traced or asked for all, runs the
  first half of the collision with one slice a phase, and scales that up.
program: hopmark-apps
arguments: {loop: beambeam3d}
takes: whole group
has_size: false
computes: true
ranks_step: 2
parameters:
  nx: {default: 256, min: 4, max: 4096, power_of_two: true}
  ny: {default: 256, min: 4, max: 4096, power_of_two: true}
  slices: {default: 8, min: 1, max: 64}
  particles: {default: 5000000, min: 1}  # of each beam
  column: {default: 16, min: 1, max: 4096, power_of_two: true}  # the most ranks that share a slice
  trace: {default: untraced, choices: [untraced, traced]}
  # The rest matter only to a simulation.
  simulate: {default: sample, choices: [sample, all]}
  particle_flops: {default: 100, min: 1}  # for each slice that it meets; assumed
metrics: [
  time, time_min, time_max, time_compute, time_communication, time_io,
  time_particles, time_green, time_column_sum, time_row_sum, time_field_solver, time_row_share,
  time_beam_exchange, time_output,
]
