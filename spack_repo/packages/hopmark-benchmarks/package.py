from spack.package import *


class HopmarkBenchmarks(CMakePackage):
    """Hopmark's interconnect benchmarks, on one timing harness."""

    # The sources come from the `develop` entry of spack.yaml.
    version("main")

    license("Apache-2.0")

    variant("simgrid", default=False, description="Build for SimGrid's SMPI in place of an MPI")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+simgrid")
    depends_on("cmake@3.16:", type="build")
    depends_on("mpi", when="~simgrid")
    depends_on("simgrid@3.32: +smpi", when="+simgrid")

    root_cmakelists_dir = "benchmarks"

    def cmake_args(self) -> list:
        arguments = [self.define_from_variant("HOPMARK_SIMULATED", "simgrid")]
        if self.spec.satisfies("~simgrid"):
            arguments.append(self.define("MPI_C_COMPILER", self.spec["mpi"].mpicc))
        return arguments
