# Render one report as HTML and PDF.
rule report:
    input:
        flow.table(),
    output:
        touch(flow.output("report-{name}")),
    message:
        "Rendering the report {wildcards.name}"
    shell:
        "{STEP:q} report {output:q} {wildcards.name:q}"
