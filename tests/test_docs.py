import os
import re
import subprocess

from folder import BIN
from hopmark.core.workspace import BUNDLED


def test_the_first_study_and_its_report_work_as_the_manual_gives_them(built):
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    for page in ("studies.md", "reports.md"):
        text = (BUNDLED / "docs" / page).read_text()
        built.write(*re.search(r"Save this as `(.+?)`.*?```yaml\n(.*?)```", text, re.S).groups())
        (commands,) = re.findall(r"```sh\n(.*?)```", text, re.S)
        subprocess.run(["sh", "-ec", commands], env=environment, check=True)
    assert (built.root / "first.csv").read_text().startswith("benchmark,launch")
    assert ",holds," in (built.results.reports / "first/claims.csv").read_text()


def test_links_between_the_pages_lead_somewhere():
    pages = [BUNDLED / "README.md", *(BUNDLED / "docs").glob("*.md")]
    links = [
        (p, *link)
        for p in pages
        for link in re.findall(r"\]\(([\w/.]+)#?([\w-]*)\)", p.read_text())
    ]
    assert links
    for page, name, anchor in links:
        headings = re.findall(r"^#+ (.*)", (page.parent / name).read_text(), re.M)
        assert anchor in ("", *(heading.lower().replace(" ", "-") for heading in headings))
