"""From a service that provides the subject, to what refers to it by name."""

import re
from collections.abc import Iterator

from taikit.core.regex import regex
from taikit.impact.formats.compose import Compose
from taikit.impact.formats.kubernetes import Kubernetes
from taikit.impact.formats.nginx import Nginx
from taikit.impact.formats.sheet import Sheet
from taikit.impact.names import Service, Workload
from taikit.impact.rules.link import Place
from taikit.impact.shelf import Shelf, is_config

_HOST_KEY = (
    r"(?i:(?:host|hostname|server|servername|addr|address|endpoint|url|uri|dsn|upstream|broker|backend|target|node|seed)"
    r"(?:s|_?name)?|upstream_app|data[ ]source|proxyjump|delegate_to)"
)
# What stands just before a name that is used as a host.
_AS_HOST = regex(
    rf"""(?: ://(?:[^\s/@]*@)? | @tcp\( | (?:_pass|reverse_proxy|\bserver(?:[ ]+\w+)?
               |\bping(?:[ ]+-\w+(?:[ ]+\d+)?)*|\bnc[ ]+-\w+)[ ]+
           | {_HOST_KEY} (?: ["'\]]*\s*(?:=>|[:=,]|[ ])\s*[\[(]?\s*(?:["']?[\w.:-]+["']?,\s*)*["']?(?:\$\{{\w+:?-)?
                           | ["'\])]*\s*(?:\|\||\?\?|or)\s*["'] )
           | (?<!\S)-h[ ]*["']? | ["']-h["'],\s*["'] | wait-for\S*[ ]+
         )\Z""",
    re.VERBOSE,
)
_AS_MACHINE = regex(
    r"(?:[\w}]@|\b(?:ssh|sftp|mosh|autossh|ssh-copy-id)(?:\s+-\w+(?:\s+[^\s-]\S*)??)*\s+|\s-J\s*|^\s*//|\s//)[\"']?\Z"
)
_AS_CONTAINER = regex(
    r"\b(?:docker|podman)(?:[ -]compose\b.*?)?\s+(?:exec|run|logs|restart|stop|start|up|kill)\s+"
    r"(?:-\S+\s+(?:[\w=]+\s+)?)*\Z"
)
_AS_UNIT = regex(r"\b(?:systemctl\s[\w\s.@-]*|journalctl\b.*\s(?:-\w*u|--unit)[ =]|service\s+)\Z")
_PLAIN_NAME = regex(r"\w[\w.@-]*")


def references(shelf: Shelf, provider: Sheet, service: Service | Workload, ports: set[str]) -> Iterator[Place]:
    """`ports` are those that the subject goes by, if it is a port. A reference to another is not to it."""
    if isinstance(service, Workload):
        for each in _selecting(shelf, provider, service):
            yield from references(shelf, provider, each, ports)
        return
    templated = service.provider == "kubernetes" and "{{" in service.name
    if not (templated or _PLAIN_NAME.fullmatch(service.name)) or service.name == "localhost":
        return
    stem = service.name.removesuffix(".service")
    # A name that a chart computes means something only in that chart.
    local = templated or service.provider in ("unit", "upstream", "host")
    if isinstance(provider, Compose):
        local = not _is_known_outside(shelf, provider, service)
    folder = service.folder if local else provider.doc.root.folder
    for sheet, index, found in shelf.matches(stem, _spelling(service), folder):
        place = Place(sheet, index, *found.span("name"))
        other_port = bool(ports) and found["port"] not in (None, *ports)
        if not other_port and _refers(place, service, found) and _can_reach(shelf, place, provider, service, found):
            yield place


def _spelling(service: Service) -> str:
    name = re.escape(service.name)
    if service.provider == "unit":
        name = re.sub(r"\\\.service$", r"(?:\\.service)?", name).replace("@", r"@[\w%-]*")
    domain = r"\.[\w-]+(?:\.svc(?:\.cluster\.local)?)?" if service.provider == "kubernetes" else "(?!)"
    return rf"(?<![\w.$-])(?P<name>(?i:{name}))(?P<domain>{domain})?(?![\w-]|\.\w)(?::(?P<port>\d{{2,5}})\b)?"


def _refers(place: Place, service: Service, found: re.Match[str]) -> bool:
    sheet = place.sheet
    verdict = sheet.refers(service, place.index, place.start)
    if verdict is not None:
        return verdict
    before, after = found.string[max(0, place.start - 200) : place.start], found.string[found.end() :]
    if service.provider == "unit":
        managed = sheet.key_above(place.index, place.start) == "name" and found["name"].endswith(".service")
        return managed or bool(_AS_UNIT.search(before))
    if service.provider == "upstream":
        return bool(re.search(r"_pass\s+(?:\w+://)?\Z", before))
    if service.provider == "compose" and ("docker" in before or "podman" in before) and _AS_CONTAINER.search(before):
        return True
    if service.provider == "host" and (
        _AS_MACHINE.search(before)
        or (re.match(r":[/~$\w.]|:[\s\"']*$", after) and sheet.key_above(place.index, place.start) != service.name)
    ):
        return True
    return _is_host(place, before, after, has_port=found["port"] is not None or ".svc" in (found["domain"] or ""))


def _is_host(place: Place, before: str, after: str, *, has_port: bool) -> bool:
    sheet = place.sheet
    if sheet.is_program:
        # In code a bare word is a variable, and a host is in a string.
        if (
            not re.search(r"""["'`]""", before)
            or after.startswith(("(", "["))
            or not before.endswith((*"\"'`/@(=,", " "))
        ):
            return False
        if before.endswith((" ", "=", "(", ",")) and not sum(map(before.count, "\"'`")) % 2:
            return False
    if _AS_HOST.search(before):
        return not re.match(r"\s*=|:\s", after)
    if has_port:
        return not re.search(r"(?:/|\bFROM\s+|\bimage\W+)\Z", before)
    alone = re.fullmatch(r"""\s*(?:-\s+|(?:-\s+)?value:\s*|.*\bvalue:\s*)["']?""", before) and re.match(
        r"""["']?\s*(?:[,}]|$)""", after
    )
    return bool(alone and re.search(rf"{_HOST_KEY}$", sheet.key_above(place.index, place.start)))


def _can_reach(shelf: Shelf, place: Place, provider: Sheet, service: Service, found: re.Match[str]) -> bool:
    """Whether the name, where it is written, means this service and not a namesake."""
    sheet = place.sheet
    if sheet.doc.root.machine != provider.doc.root.machine:
        return False
    if service.provider == "unit":
        return True
    if isinstance(sheet, Nginx) and sheet.has_upstream(service.name) and "_pass" in found.string:
        return service.provider == "upstream" and sheet.lines == provider.lines
    if service.provider == "upstream":
        return True
    if service.provider == "kubernetes":
        return _in_cluster(shelf, place, service, found["domain"])
    project = shelf.compose_project(sheet)
    own = shelf.composes(project, service.name)
    if service.provider == "host":
        return not own
    if isinstance(sheet, Kubernetes) or not isinstance(provider, Compose):
        return False
    if project == service.folder:
        return not (isinstance(sheet, Compose) and sheet.has_its_own(service.name, provider))
    by_docker = bool(re.search(r"\b(?:docker|podman) (?!compose)", found.string))
    return not own and (by_docker or service.shared or service.folder.startswith(shelf.including_projects))


def _is_known_outside(shelf: Shelf, provider: Compose, service: Service) -> bool:
    is_container_name = service.name not in provider.services
    return is_container_name or service.shared or service.folder.startswith(shelf.including_projects)


def _in_cluster(shelf: Shelf, place: Place, service: Service, domain: str | None) -> bool:
    sheet = place.sheet
    if domain:
        return domain.split(".")[1] == service.namespace if service.namespace else ".svc" in domain
    if isinstance(sheet, Kubernetes):
        namespace = sheet.identity(place.index)[2]
        if namespace and service.namespace:
            return namespace == service.namespace
    elif shelf.composes(shelf.compose_project(sheet), service.name):
        return False
    if sheet.folder == service.folder:
        return True
    beside = shelf.matches(service.name, rf"\bname:\s*[\"']?{re.escape(service.name)}\b", sheet.folder, is_config)
    return not any(each.folder == sheet.folder and service.name in each.declared(index) for each, index, _ in beside)


def _selecting(shelf: Shelf, provider: Sheet, workload: Workload) -> Iterator[Service]:
    for sheet in shelf.holding("selector:", provider.doc.root.folder, is_config):
        if isinstance(sheet, Kubernetes):
            yield from sheet.selecting(workload)
