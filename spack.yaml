# The Spack environment of `build: spack`. Hopmark works on a copy, in which it points `repos` and
# `develop` at its own files and adds the site's externals. In a checkout it also works by itself:
#   spack -e . external find --not-buildable cmake gmake openmpi && spack -e . install
spack:
  specs:
    - hopmark-benchmarks@main
  repos:
    - $env/spack_repo
  develop:
    hopmark-benchmarks:
      spec: hopmark-benchmarks@=main
      path: .
  packages:
    # A benchmark is of no use on an MPI that is not the site's.
    mpi:
      buildable: false
  concretizer:
    unify: true
  view: false
