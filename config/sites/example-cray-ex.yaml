# An HPE Cray EX with Slingshot and GPUs. Copy this to a name of your own, edit it, and check it
# with `hopmark doctor`. docs/sites.md has every key.
title: Example Cray EX

slurm:
  partition: gpu
  account: my-project
  max_nodes: 8
  max_time: 30 min
  build_on: compute

# Lines of "nid001000 x1000c0s0b0n0", in a file beside this one. On most systems this makes it:
#   srun -N ... sh -c 'echo $SLURMD_NODENAME $(cat /etc/cray/xname)' > xnames.txt
# topology: {file: xnames.txt, group: cabinet}

ranks_per_node: 4
gpus_per_node: 4
modules: [PrgEnv-gnu, cray-mpich]
build: spack
spack:
  spec: ^cray-mpich   # declared as an external in the site's packages.yaml
  externals: [cmake, gmake]

launcher: srun
binding: cores
environment:
  MPICH_OFI_NIC_POLICY: NUMA
  # For device buffers, with a benchmark linked against Cray's GPU transport library:
  # MPICH_GPU_SUPPORT_ENABLED: 1

# Each rank runs this, with the program after it. Here it takes the GPU of its own number.
wrapper: [sh, -c, 'export CUDA_VISIBLE_DEVICES=$SLURM_LOCALID; exec "$@"', sh]
