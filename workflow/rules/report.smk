rule report:
    """Render one report as HTML and PDF."""
    localrule: True
    input:
        flow.table(),
    output:
        touch(flow.output("report-{name}")),
    params:
        step=flow.step,
    message:
        "Rendering the report {wildcards.name}"
    shell:
        "{params.step:q} report {output:q} {wildcards.name:q}"


rule index:
    """Link the reports from one page."""
    localrule: True
    input:
        flow.table(),
        flow.reports(),
    output:
        touch(flow.output("index")),
    params:
        step=flow.step,
    message:
        "Linking the reports"
    shell:
        "{params.step:q} index {output:q}"
