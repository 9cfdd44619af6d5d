title: GYRO
method: >-
  A proxy with the structure of GYRO, and not that program. Each of a step's four stages transposes
  the distribution there and back with `MPI_Alltoall`. A simulation charges assumed arithmetic and,
  unless traced or asked for all, runs one stage and counts it four times.
program: hopmark-apps
arguments: {loop: gyro}
takes: whole group
has_size: false
computes: true
parameters:
  modes: {default: 64, min: 1, max: 8192, power_of_two: true}
  radii: {default: 400, min: 1, max: 1000000}  # assumed, as is the next
  velocities: {default: 1280, min: 1, max: 1000000}
  trace: {default: untraced, choices: [untraced, traced]}
  # The rest matter only to a simulation.
  simulate: {default: sample, choices: [sample, all]}
  value_flops: {default: 300, min: 1}  # for each complex value, in a stage; assumed
metrics: [
  time, step_rate, time_min, time_max, time_compute, time_communication,
  time_linear, time_transpose, time_nonlinear,
]
