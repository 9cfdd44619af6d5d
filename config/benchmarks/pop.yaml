title: POP
method: >-
  A proxy with the structure of the Parallel Ocean Program, and not that program. The time is that
  of one step, on the best of the processor grids tried. On a real machine it computes, and solves to
  convergence. A simulation charges assumed arithmetic and takes an assumed number of iterations, of
  which, unless traced or asked for all, it runs six and scales them up.
program: hopmark-{paradigm}
arguments: {loop: pop}
takes: whole group
has_size: false
computes: true
parameters:
  nx: {default: 320, min: 3, max: 100000}
  ny: {default: 384, min: 3, max: 100000}
  levels: {default: 40, min: 1, max: 1000}
  grids: {default: 100, min: 1}  # the most grids of ranks to try; those with the squarest blocks come first
  code: {default: vectorised, choices: [unvectorised, vectorised]}
  packing: {default: packed, choices: [derived-types, packed]}
  messages: {default: few-large, choices: [many-small, few-large]}
  order: {default: receive-first, choices: [receive-first, send-first]}
  paradigm: {default: mpi, choices: [mpi, rma, shmem, coarray, upc]}  # of the solver
  trace: {default: untraced, choices: [untraced, traced]}
  # The rest matter only to a simulation.
  simulate: {default: sample, choices: [sample, all]}
  cell_flops: {default: 1000, min: 1}  # of the baroclinic phase, in a step; assumed
  iterations: {default: 150, min: 1}  # assumed
metrics: [
  time, year_rate, time_min, time_max, time_spread, time_compute, time_communication,
  time_baroclinic, time_barotropic, time_barotropic_compute, time_barotropic_communication,
  time_tracers, time_momentum, time_baroclinic_halo, time_forcing, time_barotropic_halo, time_solver,
]
