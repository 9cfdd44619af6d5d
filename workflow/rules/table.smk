rule table:
    """Gather all records into one Parquet table."""
    localrule: True
    input:
        flow.measurements(),
    output:
        touch(flow.output("table")),
    params:
        step=flow.step,
    message:
        "Making the table"
    shell:
        "{params.step:q} table {output:q}"
