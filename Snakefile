# Hopmark's workflow: plan, build, measure, tabulate, report. See docs/architecture.md.

from hopmark.workflow.flow import STEP, Flow

flow = Flow.start(config, workflow.global_resources.keys())


wildcard_constraints:
    run="[^/]+",


# Always runs, so that every run ends with the front page and the verdict.
rule all:
    input:
        flow.table(),
        flow.reports(),
    output:
        touch(flow.marker("all")),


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
