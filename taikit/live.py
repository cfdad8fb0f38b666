"""The settings in force in this process, which a reload swaps whole."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from taikit.core.errors import Invalid
from taikit.core.settings import Settings, reach_of
from taikit.core.sources import Origin, Sources, contradiction, convert
from taikit.store.gate import State

Reloaded = tuple[int, Sources]
"""A generation, and what was read for it."""


class Live:
    def __init__(self, sources: Sources) -> None:
        self.settings = self._started = sources.settings()
        self.generation = 0
        self._published = "{}"
        self._sources = self._first_sources = sources
        self._shared: dict[str, Any] = {}
        self._checked: tuple[int, Sources] | None = None
        self._swapping = threading.Lock()
        self._on_reloaded: Callable[[Reloaded], None] | None = None

    @property
    def home(self) -> str:
        """What tells this home from the others on the database."""
        return f"{self.settings.machine_name}:{self.settings.home}"

    def offer(self, sources: Sources | None = None) -> dict[str, Any]:
        """What this home hands to the others. A SQLite file has no others, wherever its home is moved."""
        given = (sources or self._sources).given() if self.settings.shares_database else {}
        return {name: value for name, (_, value) in given.items() if reach_of(name) == "shared"}

    def bound_to(self, port: int) -> None:
        self.settings = replace(self.settings, port=port)

    def resume(self, reloaded: Reloaded | None, on_reloaded: Callable[[Reloaded], None]) -> None:
        """For a worker: go on from where the others are, and tell of each later reload."""
        self._on_reloaded = on_reloaded
        if reloaded:
            self.generation, self._sources = reloaded
            self.settings = self._keeping_fixed(self._sources.settings())

    def origins(self) -> dict[str, Origin]:
        fixed = {name: at for name, (at, _) in self._first_sources.given().items() if reach_of(name) == "fixed"}
        given = self._sources.given(self._shared)
        return fixed | {name: at for name, (at, _) in given.items() if reach_of(name) != "fixed"}

    def candidate(self, proposal: int | None = None) -> Sources:
        """What a reload would put in force. For a `proposal`, exactly this is kept for the swap."""
        sources = self._sources.again()
        # What waits for a restart stays as it is, and the rest has to agree with that too.
        if not sources.problems and (contradicted := contradiction(self._keeping_fixed(sources.settings()))):
            sources.problems.append(contradicted)
        if proposal is not None and not sources.problems:
            self._checked = proposal, sources
        return sources

    def needs_restart(self, candidate: Sources) -> list[str]:
        wanted = candidate.settings()
        return [name for name in _fixed() if getattr(wanted, name) != getattr(self._started, name)]

    def follow(self, state: State) -> Settings:
        """Swap, if there has been a reload since the last look. Gives the settings in force."""
        if (state.generation, state.stored_shared) != (self.generation, self._published):
            with self._swapping:
                self._swap(state)
        return self.settings

    def _swap(self, state: State) -> None:
        if state.generation != self.generation:
            checked = self._checked
            sources = checked[1] if checked and checked[0] == state.generation else self.candidate()
            self._sources = self._sources if sources.problems else sources
            if self._on_reloaded:
                self._on_reloaded((state.generation, self._sources))
        shared = {}
        for name, (home, value) in state.shared.items():
            # Another version of taikit may have settings that this one lacks.
            with contextlib.suppress(Invalid):
                if home != self.home and (converted := convert(name, name, value)) is not None:
                    shared[name] = converted
        self._shared = {name: value for name, value in shared.items() if reach_of(name) == "shared"}
        self.settings = self._keeping_fixed(self._sources.settings(self._shared))
        self.generation, self._published = state.generation, state.stored_shared

    def _keeping_fixed(self, settings: Settings) -> Settings:
        return replace(settings, **{name: getattr(self.settings, name) for name in _fixed()})


def _fixed() -> list[str]:
    return [name for name in Settings.__struct_fields__ if reach_of(name) == "fixed"]
