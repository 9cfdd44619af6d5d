# Run one job's ReFrame session. Its records are no outputs, so no clean-up deletes them.
rule measure:
    input:
        flow.needed_by,
    output:
        touch(flow.output("job-{job}")),
    # A real measurement on this machine takes every core, so that no other job runs beside it.
    threads: lambda wildcards: workflow.cores if flow.measures_here(wildcards) else 1
    resources:
        slurm_jobs=flow.slurm_jobs,
    message:
        "Measuring: job {wildcards.job}"
    shell:
        "{STEP:q} measure {output:q}"
