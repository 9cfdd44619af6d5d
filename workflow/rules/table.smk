# Gather all records into one Parquet table.
rule table:
    input:
        flow.measurements(),
    output:
        touch(flow.output("table")),
    message:
        "Making the table"
    shell:
        "{STEP:q} table {output:q}"
