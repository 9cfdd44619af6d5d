title: GYRO with 64 modes
description: Time steps with alltoall transposes, over processor counts.
timeout: 10 min

sweeps:
  - name: gyro
    benchmark: gyro
    groups: {ranks: [16, 64], per_node: all}
    paper:
      groups: {ranks: [16, 32, 64, 128, 256, 384, 512], per_node: all}
