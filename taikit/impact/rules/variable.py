"""From a variable that is assigned the subject, to its uses."""

import posixpath
import re
from collections.abc import Iterator

from taikit.core.folding import fold, holds
from taikit.docs.corpus import Doc
from taikit.impact.formats.compose import Compose
from taikit.impact.formats.kubernetes import Kubernetes
from taikit.impact.formats.sheet import SHELLS, Sheet
from taikit.impact.formats.systemd import Unit
from taikit.impact.kinds import extension
from taikit.impact.names import Variable
from taikit.impact.rules.link import Place
from taikit.impact.shelf import Shelf, is_config, is_env_file, is_live, matches_in

_ENV_USE = (
    r"""(?:\$[{(]?|\$[eE]nv:|\{(?:\$|env\.)|%\(|\benv\.|\benv:"""
    r"""|(?i:env(?:iron)?(?:\.\w+|::var)?|getenv|lookupenv|getenvironmentvariable|config)\s*[(\[]\s*["'`]"""
    r"""|["']env["'],\s*["'])(?!env\b)(\w++)(?!\s*\(\s*["'`])"""
)
_TAKEN_APART = r"\b(\w++)(?=[\w\s,]{0,400}\}\s*=\s*process\.env)"
# A compose file passes on a variable that it names with no value.
_PASSED_ON = r"^\s*(?:-\s*(\w+)|(\w+):)\s*$"


def uses(shelf: Shelf, definer: Sheet, variable: Variable) -> Iterator[Place]:
    if variable.style == "anchor":
        found = matches_in(definer, variable.name, rf"(?<![\w*])\*({re.escape(variable.name)})(?![\w-])")
        return (Place(definer, index, *match.span(1)) for index, match in found)
    finders = {"env": _env, "helm": _helm, "jinja": _jinja, "terraform": _terraform, "config-key": _config_key}
    return finders[variable.style](shelf, definer, variable)


def _env(shelf: Shelf, definer: Sheet, variable: Variable) -> Iterator[Place]:
    loaders = _loaders(shelf, definer, variable)
    for sheet in _env_reach(shelf, definer, variable, loaders):
        if sheet is definer or sheet in loaders or not _has_another(shelf, sheet, definer, variable):
            yield from _env_uses(sheet, variable)


def _env_uses(sheet: Sheet, variable: Variable) -> Iterator[Place]:
    is_compose = isinstance(sheet, Compose)
    own = [_PASSED_ON] if is_compose else [_TAKEN_APART] if "process.env" in sheet.passage.text else []
    for pattern in (_ENV_USE, *own):
        for index, found in matches_in(sheet, variable.name, pattern):
            start, end = found.span(found.lastindex or 0)
            # Compose fills ${N} in from outside the container. $$N is left for the shell inside.
            outside = is_compose and "$$" not in found.string[max(0, start - 3) : start]
            if found.string[start:end] == variable.name and not (variable.in_container and outside):
                yield Place(sheet, index, start, end)


def _env_reach(shelf: Shelf, definer: Sheet, variable: Variable, loaders: list[Sheet]) -> Iterator[Sheet]:
    """Its own tree, the files that load it, the projects of those, and the scripts that their units start."""
    folders = {variable.folder, *(each.project for each in loaders if isinstance(each, Compose))}
    # A script's own variable is no part of any other program's environment.
    is_private = definer.kind == "code" and not variable.name.isupper()
    reached = (
        [definer]
        if is_private
        else [sheet for folder in sorted(folders) for sheet in shelf.holding(variable.name, folder)]
    )
    if units := [each for each in (definer, *loaders) if isinstance(each, Unit)]:
        started = shelf.holding(
            variable.name,
            wanted=lambda doc: is_live(doc) and any(unit.runs(posixpath.basename(doc.path)) for unit in units),
        )
        loaders += started
        # Which program a unit starts cannot be told, so any that has no other source of the name counts.
        programs = (each for each in shelf.holding(variable.name, definer.doc.root.folder) if each.is_program)
        reached += [each for each in programs if shelf.compose_project(each) in (None, shelf.compose_project(definer))]
    return iter(dict.fromkeys([*reached, *loaders]))


def _has_another(shelf: Shelf, user: Sheet, definer: Sheet, variable: Variable) -> bool:
    """Whether a file that does not load the definer gets the name from somewhere else."""
    if user.sets(variable.name) or (isinstance(user, Unit) and isinstance(definer, Unit) and user.unit != definer.unit):
        return True
    if isinstance(definer, Kubernetes) and not user.is_program:
        # A pod's environment reaches the program in it, and no other manifest or script of the repository.
        return isinstance(user, Kubernetes) or not user.folder.startswith(definer.folder)
    if user.folder == definer.folder:
        return False
    setting = shelf.once(_folders_setting, shelf, variable)
    return any(len(folder) > len(definer.folder) and folder in setting for folder in user.folders_above)


def _folders_setting(shelf: Shelf, variable: Variable) -> set[str]:
    """Those with an env file that sets it."""
    return {
        each.folder for each in shelf.holding(variable.name, variable.folder, is_env_file) if each.sets(variable.name)
    }


def _loaders(shelf: Shelf, definer: Sheet, variable: Variable) -> list[Sheet]:
    if variable.holder:
        return [place.sheet for place in _taking(shelf, definer, variable, "envFrom")]
    if variable.in_container or extension(definer.name) in ("yml", "yaml"):
        return []
    return list(shelf.once(_loading, shelf, definer))


def _loading(shelf: Shelf, definer: Sheet) -> list[Sheet]:
    found = []
    for sheet, index, _ in shelf.matches(definer.name, "^", wanted=_may_load):
        named = re.search(rf"""([^\s"'\[,=)}}]*){re.escape(definer.name)}(?![\w.-])""", sheet.loaded(index) or "")
        if named and named[1][-1:] in ("", "/") and _names_file(shelf, sheet, named[0], definer.doc):
            found.append(sheet)
    return found


def _may_load(doc: Doc) -> bool:
    return is_config(doc) or (is_live(doc) and extension(doc.path) in SHELLS)


def _names_file(shelf: Shelf, loader: Sheet, written: str, doc: Doc) -> bool:
    """A path may be relative, start from a variable, or say where the file is deployed to."""
    if doc.location in (written, beside := loader.resolve(written.lstrip("/"))):
        return True
    locations, tails = shelf.once(_namesakes, shelf, posixpath.basename(written))
    if written in locations or beside in locations:
        return False
    if isinstance(loader, Compose) and not written.startswith(("/", "$")):
        return False
    # It is meant unless a namesake's path ends with more of what is written.
    own = _tails(doc.location)
    return all(tail in own for tail in _tails(written) & tails)


def _namesakes(shelf: Shelf, name: str) -> tuple[set[str], set[str]]:
    """Where the files of a name are, and all the ends of those paths."""
    locations = {doc.location for doc in shelf.named(name)}
    return locations, {tail for location in locations for tail in _tails(location)}


def _tails(path: str) -> set[str]:
    return {path, *(path[slash.end() :] for slash in re.finditer("/", path))}


def _helm(shelf: Shelf, definer: Sheet, variable: Variable) -> Iterator[Place]:
    """A use of the value, or of a whole mapping that holds it."""
    first, *rest = map(re.escape, variable.name.split("."))
    path = first + "".join(rf"(?:\.{key}" for key in rest) + ")?" * len(rest)
    charts = shelf.once(_charts, shelf)
    folder = variable.folder if variable.folder in charts or not charts else definer.doc.root.folder
    for sheet, index, found in shelf.matches(
        f".Values.{variable.name.split('.')[0]}", rf"\.Values\.({path})(?![\w.])", folder
    ):
        chart = next((each for each in sheet.folders_above if each in charts), folder)
        if chart == folder or variable.folder not in charts:
            yield Place(sheet, index, *found.span(1))
            yield from _inside_with(sheet, index, variable.name.removeprefix(found[1]))


def _charts(shelf: Shelf) -> set[str]:
    return {doc.location.removesuffix("Chart.yaml") for doc in shelf.named("Chart.yaml")}


def _inside_with(sheet: Sheet, opening: int, rest: str) -> Iterator[Place]:
    """In `with .Values.a`, `.b` is `.Values.a.b`."""
    if rest and re.search(r"\{\{-?\s*(?:with|range)\s", sheet.lines[opening]):
        for index in range(opening + 1, min(opening + 60, len(sheet.lines))):
            if re.search(r"\{\{-?\s*end\b", sheet.lines[index]):
                break
            if found := re.search(rf"(?<![\w.)$]){re.escape(rest)}\b", sheet.live(index)):
                yield Place(sheet, index, *found.span())


def _jinja(shelf: Shelf, definer: Sheet, variable: Variable) -> Iterator[Place]:
    first, *rest = variable.name.split(".")
    path = (
        re.escape(first)
        + "".join(rf"""(?:(?:\.|\[["']){re.escape(key)}\b(?:["']\])?""" for key in rest)
        + ")?" * len(rest)
    )
    other_key = r"""|\.[a-z_]+\b(?!\()|\[["']""" if rest else ""
    pattern = rf"(?<![\w.$-])({path})(?![\w(-]|\s*=[^=]{other_key})"
    for sheet in shelf.once(_templates_with, shelf, first, variable.folder):
        for index, found in matches_in(sheet, first, pattern):
            before = found.string[: found.start()]
            in_braces = max(before.rfind("{{"), before.rfind("{%")) > max(before.rfind("}}"), before.rfind("%}"))
            if in_braces or re.match(r"\s*(?:- )?(?:when|until|failed_when|changed_when):", before):
                yield Place(sheet, index, *found.span(1))


def _templates_with(shelf: Shelf, name: str, folder: str) -> list[Sheet]:
    docs = shelf.corpus.holding(fold(name), folder, is_config)
    return list(shelf.sheets(doc for doc in docs if shelf.once(_is_template, shelf, doc)))


def _is_template(shelf: Shelf, doc: Doc) -> bool:
    passage = shelf.corpus.passage(doc)
    return passage is not None and any(holds(passage.text, sign) for sign in ("{{", "{%", "when:", "until:"))


def _terraform(shelf: Shelf, definer: Sheet, variable: Variable) -> Iterator[Place]:
    """Each folder is a module, with variables of its own."""
    for sheet, index, found in shelf.matches(
        variable.name, rf"\b{re.escape(variable.name)}(?![\w-])", variable.folder, is_config
    ):
        if sheet.folder == variable.folder:
            yield Place(sheet, index, *found.span())


def _config_key(shelf: Shelf, definer: Sheet, variable: Variable) -> Iterator[Place]:
    pattern = rf"""\bkey:\s*["']?({re.escape(variable.name)})(?![\w.-])"""
    for sheet, index, found in shelf.matches(variable.name, pattern, variable.folder, is_config):
        takes = isinstance(sheet, Kubernetes) and sheet.takes_key(variable, index, found.start(1))
        if takes and (sheet.folder == definer.folder or not _holds_its_own(shelf, sheet, variable)):
            yield Place(sheet, index, *found.span(1))
    for place in _taking(shelf, definer, variable, "envFrom"):
        if place.sheet.folder == definer.folder or not _holds_its_own(shelf, place.sheet, variable):
            yield place
    # Flux fills the keys of such a ConfigMap into every manifest that it applies.
    if _taking(shelf, definer, variable, "substituteFrom"):
        pattern = rf"\$\{{({re.escape(variable.name)})(?!\w)"
        filled = shelf.matches(variable.name, pattern, variable.folder, is_config)
        yield from (
            Place(sheet, index, *found.span(1)) for sheet, index, found in filled if isinstance(sheet, Kubernetes)
        )


def _taking(shelf: Shelf, definer: Sheet, variable: Variable, key: str) -> list[Place]:
    """Where manifests name the variable's ConfigMap or Secret under `key`."""
    holder = variable.holder or ""
    pattern = rf"""\bname:\s*["']?{re.escape(holder)}(?![\w.-])"""
    naming = shelf.matches(holder, pattern, definer.doc.root.folder, is_config) if holder.strip() else []
    return [
        Place(sheet, index, found.end() - len(holder), found.end())
        for sheet, index, found in naming
        if isinstance(sheet, Kubernetes) and key in sheet.outline.keys(index, found.start())
    ]


def _holds_its_own(shelf: Shelf, user: Sheet, variable: Variable) -> bool:
    """Whether a ConfigMap of that name, with that key, stands beside the user."""
    keys = shelf.matches(variable.name, rf"^\s+{re.escape(variable.name)}:", user.folder, is_config)
    return any(
        isinstance(sheet, Kubernetes) and sheet.folder == user.folder and sheet.identity(index)[1] == variable.holder
        for sheet, index, _ in keys
    )
