"""Hopmark's workflow: plan, build, measure, tabulate, report. See docs/architecture.md."""

from hopmark.workflow.flow import Flow

flow = Flow.start(config)


wildcard_constraints:
    run="[^/]+",


rule all:
    localrule: True
    input:
        flow.marker("index"),


include: "workflow/rules/build.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/table.smk"
include: "workflow/rules/report.smk"


onstart:
    flow.freeze()


onsuccess:
    flow.finish()


onerror:
    flow.abort(log)
