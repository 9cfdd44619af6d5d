rule table:
    input:
        flow.measurements(),
    output:
        touch(flow.output("table")),
    """Gather all records into one Parquet table."""
    message:
        "Making the table"
    shell:
        "{STEP:q} table {output:q}"
