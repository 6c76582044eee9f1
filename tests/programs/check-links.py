#!/usr/bin/python3
"""check-links.py FOLDER: every link between the Markdown pages in it leads to a file and a heading, and every page is linked to."""
import re
import sys
from pathlib import Path


def prose(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)}


root = Path(sys.argv[1]).resolve()
pages = set(root.rglob("*.md"))
unreached = pages - {root / "README.md"}
problems = []
for page in sorted(pages):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose(page)):
        target = (page.parent / path).resolve() if path else page
        if target != page:
            unreached.discard(target)
        if not target.exists() or (anchor and anchor not in anchors(target)):
            problems.append(f"{page.relative_to(root)}: the link to {path}#{anchor} leads nowhere")
problems += [f"{page.relative_to(root)}: no page links to it" for page in sorted(unreached)]
sys.exit("\n".join(problems) or 0)
