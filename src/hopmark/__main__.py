import sys

if sys.argv[1:2] == ["step"]:  # A workflow has many, so they skip the parser of the other commands.
    from hopmark.workflow.steps import main
else:
    from hopmark.cli import main

main()
