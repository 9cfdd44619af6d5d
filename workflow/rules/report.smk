rule report:
    input:
        flow.table(),
    output:
        touch(flow.output("report-{name}")),
    """Render one report as HTML and PDF."""
    message:
        "Rendering the report {wildcards.name}"
    shell:
        "{STEP:q} report {output:q} {wildcards.name:q}"
