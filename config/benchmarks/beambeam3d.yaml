title: BeamBeam3D
method: >-
  A proxy with the structure and the messages of BeamBeam3D, and not that program. The time is that
  of one turn. A simulation charges assumed arithmetic and, unless traced or asked for all, runs the
  first half of the collision and scales that up. If asked for a sample, it runs one slice a phase.
program: hopmark-apps
arguments: {loop: beambeam3d}
takes: whole group
has_size: false
computes: true
fixed_steps: true
ranks_step: 2
parameters:
  nx: {default: 256, min: 4, max: 4096, power_of_two: true}
  ny: {default: 256, min: 4, max: 4096, power_of_two: true}
  slices: {default: 8, min: 1, max: 64}
  particles: {default: 5000000, min: 1}  # of each beam
  column: {default: 16, min: 1, max: 4096, power_of_two: true}  # the most ranks that share a slice
  numbering: {choices: [members-first, rows-first], usual: [members-first]}
  barriers: {choices: [none, around-sums], usual: [none]}
  trace: {default: untraced, choices: [untraced, traced], self_describing: true}
  # The rest matter only to a simulation.
  simulate: {default: sample, choices: [sample, half, all]}
  particle_flops: {default: 100, min: 1}  # for each slice that it meets; assumed
metrics: {
  time: s, time_min: s, time_max: s, time_compute: s, time_communication: s, time_io: s,
  time_particles: s, time_green: s, time_column_sum: s, time_row_sum: s, time_field_solver: s,
  time_row_share: s, time_beam_exchange: s, time_output: s,
}
main_metrics: [time, time_communication]
