rule measure:
    """Run one job's ReFrame session. Its records are no outputs, so no clean-up deletes them."""
    input:
        flow.build_for,
    output:
        touch(flow.output("job-{job}")),
    # A real measurement takes every core, so that no other job runs beside it.
    threads: lambda wildcards: 1 if flow.job(wildcards).target.simulated else workflow.cores
    message:
        "Measuring {wildcards.job}"
    shell:
        "{STEP:q} measure {output:q}"
