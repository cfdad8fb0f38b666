"""For a subject that a change has already taken away: which of the lines that spell it are unharmed."""

import re

from taikit.impact.finding import Finding
from taikit.impact.formats.sheet import Sheet
from taikit.impact.indirect import is_the_subject
from taikit.impact.shelf import Shelf, is_env_file


def is_unaffected(shelf: Shelf, subject: str, finding: Finding) -> bool:
    """It is a longer name, such as the subject's new one, or a definition that is still there serves it."""
    if not is_the_subject(finding):
        # Compose names a container after its project, its service and a number.
        return not re.match(r"[-_]\d+(?![\w.])", finding.text[finding.end :])
    sheet = shelf.sheet(finding.doc)
    if sheet is None or finding.line is None or finding.line > len(sheet.lines) or subject.isdigit():
        return False
    return _has_namesake(shelf, sheet, subject) or _has_variable(shelf, sheet, finding.line - 1, subject)


def _has_namesake(shelf: Shelf, sheet: Sheet, name: str) -> bool:
    if shelf.composes(shelf.compose_project(sheet), name):
        return True
    beside = shelf.matches(name, "^", sheet.folder)
    return any(each.folder == sheet.folder and name in each.declared(index) for each, index, _ in beside)


def _has_variable(shelf: Shelf, sheet: Sheet, index: int, name: str) -> bool:
    line = sheet.live(index)
    if line.count(name) == 1 and any(each.name == name for each in sheet.assigned(index, len(line.rstrip()))):
        return True
    # A sample such as .env.example gives nothing a value.
    env_files = (each for each in shelf.holding(name, wanted=is_env_file) if each.name == ".env")
    return sheet.sets(name) or any(sheet.folder.startswith(each.folder) and each.sets(name) for each in env_files)
