title: Three mini-apps on two ranks
studies: [mini-apps]

abstract: >
  Proxies with the structure of POP, GYRO and BeamBeam3D ran small problems, and checked their
  answers. A step takes {pop} in POP and {gyro} in GYRO, and a turn of BeamBeam3D {beams}.

sections:
  - title: POP
    text: >
      The baroclinic half takes {baroclinic} and the barotropic {barotropic}. Vectorisation leaves
      {vectorised} of the time to compute, and communication is {pop_share} of a step ([@pop-tasks],
      [@pop-states]).
    figures:
      - {id: pop-tasks, kind: tasks, caption: "POP's tasks, with and without vectorisation.", where: {benchmark: pop}}
      - {id: pop-states, kind: states, caption: What POP's ranks are doing., where: {benchmark: pop}}
  - title: GYRO
    text: The transposes are {gyro_share} of a step ([@gyro-tasks]).
    figures:
      - {id: gyro-tasks, kind: tasks, caption: GYRO's four stages., where: {benchmark: gyro}}
  - title: BeamBeam3D
    text: A turn spends {compute} computing, {communication} communicating and {io} writing ([@beam-tasks], [@beam-use]).
    figures:
      - {id: beam-tasks, kind: tasks, caption: A turn of BeamBeam3D., where: {benchmark: beambeam3d}}
      - {id: beam-use, kind: utilisation, caption: Its utilisation., where: {benchmark: beambeam3d}}

numbers:
  pop: &pop {metric: time, where: {benchmark: pop, code: vectorised}}
  baroclinic: {<<: *pop, metric: time_baroclinic}
  barotropic: {<<: *pop, metric: time_barotropic}
  vectorised: {<<: *pop, metric: time_compute, against: {code: unvectorised}}
  pop_share: {<<: *pop, metric: time_communication, against: {metric: time}}
  gyro: &gyro {metric: time, where: {benchmark: gyro}}
  gyro_share: {<<: *gyro, metric: time_communication, against: {metric: time}}
  beams: &beams {metric: time, where: {benchmark: beambeam3d}}
  compute: {<<: *beams, metric: time_compute}
  communication: {<<: *beams, metric: time_communication}
  io: {<<: *beams, metric: time_io}
