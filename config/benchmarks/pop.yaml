title: POP
method: >-
  A proxy with the structure of the Parallel Ocean Program, and not that program. The time is that
  of one step, on the best of the processor grids tried. On a real machine it computes, and solves to
  convergence. A simulation charges assumed arithmetic and takes an assumed number of iterations.
  Of those, and of a halo's many small exchanges, it runs six and scales them up, unless traced or
  asked for all.
program: hopmark-{paradigm}
arguments: {loop: pop}
takes: whole group
has_size: false
computes: true
fixed_steps: true
parameters:
  nx: {default: 320, min: 3, max: 100000}
  ny: {default: 384, min: 3, max: 100000}
  levels: {default: 40, min: 1, max: 1000}
  grids: {default: 100, min: 1}  # the most grids of ranks to try; the first has the squarest blocks
  code: {default: vectorised, choices: [unvectorised, vectorised], self_describing: true}
  packing: {default: packed, choices: [derived-types, packed], self_describing: true}
  messages: {default: few-large, choices: [many-small, few-large], self_describing: true}
  order: {default: receive-first, choices: [receive-first, send-first], self_describing: true}
  paradigm: {default: mpi, choices: [mpi, rma, shmem, coarray, upc], self_describing: true}  # of the solver
  trace: {default: untraced, choices: [untraced, traced], self_describing: true}
  # The rest matter only to a simulation.
  simulate: {default: sample, choices: [sample, all]}
  cell_flops: {default: 1000, min: 1}  # of the baroclinic phase, in a step; assumed
  iterations: {default: 150, min: 1}  # assumed
metrics: {
  time: s, year_rate: 1/s, time_min: s, time_max: s, time_spread: s, time_compute: s,
  time_communication: s, time_baroclinic: s, time_barotropic: s, time_barotropic_compute: s,
  time_barotropic_communication: s, time_tracers: s, time_momentum: s, time_baroclinic_halo: s,
  time_forcing: s, time_barotropic_halo: s, time_solver: s,
}
main_metrics: [time, time_communication]
