rule build:
    """Compile the benchmarks for real MPI, or for the simulator."""
    output:
        touch(flow.output("build-{build}")),
    params:
        step=flow.step,
    message:
        "Building {wildcards.build}"
    shell:
        "{params.step:q} build {output:q} {wildcards.build:q}"
