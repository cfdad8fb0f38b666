"""The graph of compared pairs: which of them break, and what to report from one of them.

Recursive schemas make this graph cyclic. A pair counts as compatible until a finding proves
otherwise, and each proof travels up each edge once, so sharing costs nothing extra.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from taikit.apidoc.changes import Finding


class Option(NamedTuple):
    """A possible counterpart, with the comparison against it."""

    partner: Hashable
    pair: Pair


@dataclass(eq=False)
class Need:
    """Met when one option is compatible. The likeliest counterpart comes first.

    A `silent` need reports `unmet` or nothing, never the findings of its options.
    """

    options: list[Option]
    unmet: Finding
    silent: bool = False


@dataclass(eq=False, repr=False)
class Pair:
    """`spare` holds what to report for each counterpart that no need ends up using."""

    findings: list[Finding] = field(default_factory=list)
    children: list[tuple[str, Pair]] = field(default_factory=list)
    needs: list[Need] = field(default_factory=list)
    spare: dict[Hashable, Finding] = field(default_factory=dict)
    broken: bool = False
    changed: bool = False


def settle(pairs: list[Pair]) -> None:
    """Decide new pairs. They may point at each other, and at pairs that are settled already."""
    _mark_broken(pairs)
    parents: dict[Pair, list[Pair]] = defaultdict(list)
    for pair in pairs:
        _choose(pair)
        for _, child in pair.children:
            parents[child].append(pair)
    pending = [pair for pair in pairs if pair.findings or any(child.changed for _, child in pair.children)]
    while pending:
        pair = pending.pop()
        if not pair.changed:
            pair.changed = True
            pending += parents[pair]


def report(root: Pair) -> list[Finding]:
    """A pair that is reached in many ways is reported once, at the shortest: the ways can be endless."""
    findings: list[Finding] = []
    queue, seen = [("", root)], {root}
    for path, pair in queue:
        findings += [item._replace(location=_join(path, item.location)) for item in pair.findings]
        for step, child in pair.children:
            if child.changed and child not in seen:
                seen.add(child)
                queue.append((_join(path, step), child))
    return list(dict.fromkeys(findings))


def _mark_broken(pairs: list[Pair]) -> None:
    # Each demand is its owner and the pairs that could still meet it.
    watchers: dict[Pair, list[tuple[Pair, set[Pair]]]] = defaultdict(list)
    pending = [pair for pair in pairs if any(finding.breaking for finding in pair.findings)]
    for pair in pairs:
        demands = [[child] for _, child in pair.children]
        demands += [[option.pair for option in need.options] for need in pair.needs]
        for demand in demands:
            hopes = {option for option in demand if not option.broken}
            if not hopes:
                pending.append(pair)
            for option in hopes:
                watchers[option].append((pair, hopes))
    while pending:
        pair = pending.pop()
        pair.broken = True
        for owner, hopes in watchers.pop(pair, ()):
            hopes.remove(pair)
            if not hopes:
                pending.append(owner)


def _choose(pair: Pair) -> None:
    """Turn needs into children and findings. Compatible matches claim their partners first."""
    unmet = []
    for need in pair.needs:
        compatible = [option for option in need.options if not option.pair.broken]
        match = min(compatible, key=lambda option: option.partner not in pair.spare, default=None)
        if match is None:
            unmet.append(need)
        elif not need.silent:
            pair.spare.pop(match.partner, None)
            pair.children.append(("", match.pair))
    for need in unmet:
        match = next((option for option in need.options if option.partner in pair.spare), None)
        if match is None or need.silent:
            pair.findings.append(need.unmet)
        else:
            del pair.spare[match.partner]
            pair.children.append(("", match.pair))
    pair.findings += pair.spare.values()


def _join(path: str, step: str) -> str:
    return f"{path}.{step}" if path and step and step != "[]" else path + step
