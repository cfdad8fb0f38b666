"""Which view shows each operation's reply."""

import functools
import importlib
from collections.abc import Callable

from taikit.commands.render.view import View
from taikit.table import table

_OWN = {
    "config.check": "config.CheckView",
    "config.get": "config.SettingView",
    "config.reload": "config.ReloadView",
    "config.set": "config.ChangedView",
    "config.unset": "config.ChangedView",
    "docs.forget": "docs.ForgottenView",
    "docs.get": "docs.DocView",
    "docs.ingest": "docs.IngestView",
    "docs.prune": "docs.ForgottenView",
    "doctor": "doctor.DoctorView",
    "impact.github": "impact_formats.GithubView",
    "impact.mermaid": "impact_formats.MermaidView",
    "impact.sarif": "impact_formats.SarifView",
    "impact.text": "impact.ImpactView",
    "keys.check": "keys.ExplanationView",
    "keys.claim": "keys.NewKeyView",
    "keys.create": "keys.NewKeyView",
    "keys.invite": "keys.InvitationView",
    "keys.rotate": "keys.NewKeyView",
    "openapi.check": "openapi.DriftView",
    "openapi.diff": "openapi.DiffView",
    "setup": "keys.NewKeyView",
    "tokens.create": "keys.TokenView",
    "whoami": "keys.IdentityView",
}


def view_of(name: str) -> Callable[..., View]:
    if name not in _OWN:
        return functools.partial(View, columns=table().entry(name).columns)
    module, _, kind = _OWN[name].partition(".")
    view: type[View] = getattr(importlib.import_module(f"taikit.commands.render.{module}"), kind)
    return view
