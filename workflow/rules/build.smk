# Build the benchmarks with CMake or Spack, or their Apptainer image.
rule build:
    output:
        touch(flow.output("build-{build}")),
    message:
        "Building {wildcards.build}"
    shell:
        "{STEP:q} build {output:q} {wildcards.build:q}"
