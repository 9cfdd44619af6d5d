# Gather the records of one study, on one target and under one label.
rule study_table:
    input:
        flow.study_inputs,
    output:
        f"{RESULTS}/tables/{{target}}/{{label}}/{{study}}.parquet",
    log:
        f"{RESULTS}/logs/table/{{target}}/{{label}}/{{study}}.log",
    localrule: True
    params:
        plan=flow.plan_digest,
    run:
        hooks.write_table(wildcards.target, wildcards.label, wildcards.study)


# Gather all records and imports, of every label.
rule table:
    input:
        flow.table_inputs,
    output:
        f"{RESULTS}/table.parquet",
    log:
        f"{RESULTS}/logs/table.log",
    localrule: True
    run:
        hooks.write_table()
