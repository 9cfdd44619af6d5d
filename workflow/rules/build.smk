rule build:
    """Compile the benchmarks for real MPI, or for the simulator."""
    output:
        touch(flow.output("build-{build}")),
    message:
        "Building {wildcards.build}"
    shell:
        "{STEP:q} build {output:q} {wildcards.build:q}"
