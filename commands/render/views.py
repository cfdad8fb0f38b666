"""Which view shows each operation's reply."""

import functools
import importlib
from collections.abc import Callable

from taikit.commands.render.view import View
from taikit.table import table

_OWN = {
    "approvals.list": "tools.ApprovalsView",
    "approvals.show": "tools.ApprovalView",
    "ask": "inbox.AskedView",
    "ask.answer": "inbox.AnswerView",
    "automations.add": "automations.SavedView",
    "automations.apply": "automations.AppliedView",
    "automations.draft": "automations.AutomationView",
    "automations.dry-run": "automations.PlanView",
    "automations.edit": "automations.SavedView",
    "automations.enable": "automations.EnabledView",
    "automations.show": "automations.AutomationView",
    "brief": "memory.BriefView",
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
    "emit": "automations.DeliveredView",
    "expressions.eval": "expressions.EvaluationView",
    "facts.add": "memory.SavedView",
    "facts.edit": "memory.SavedView",
    "facts.get": "memory.RecordView",
    "facts.restore": "memory.SavedView",
    "files.read": "inbox.RenderedView",
    "get": "memory.fetched",
    "guard.explain": "tools.RulingView",
    "hooks.add": "automations.SavedView",
    "impact.github": "impact_formats.GithubView",
    "impact.mermaid": "impact_formats.MermaidView",
    "impact.sarif": "impact_formats.SarifView",
    "impact.text": "impact.ImpactView",
    "interactions.answer": "inbox.QuestionView",
    "interactions.cancel": "inbox.QuestionView",
    "interactions.show": "inbox.QuestionView",
    "keys.check": "keys.ExplanationView",
    "keys.claim": "keys.NewKeyView",
    "keys.create": "keys.NewKeyView",
    "keys.invite": "keys.InvitationView",
    "keys.rotate": "keys.NewKeyView",
    "notify": "inbox.NotifiedView",
    "openapi.check": "openapi.DriftView",
    "openapi.diff": "openapi.DiffView",
    "recall": "memory.RecallView",
    "resources.get": "inbox.RenderedView",
    "runs.show": "automations.ShownRunView",
    "sessions.add": "memory.SavedView",
    "sessions.edit": "memory.SavedView",
    "sessions.get": "memory.RecordView",
    "setup": "keys.NewKeyView",
    "text.link": "threads.CodeView",
    "threads.show": "threads.ThreadView",
    "tokens.create": "keys.TokenView",
    "tools.add": "tools.CatalogView",
    "tools.call": "tools.OutcomeView",
    "tools.edit": "tools.ToolView",
    "tools.import": "tools.CatalogView",
    "tools.list": "tools.ToolsView",
    "tools.reload": "tools.CatalogView",
    "tools.remove": "tools.CatalogView",
    "tools.search": "tools.ToolsView",
    "tools.show": "tools.ToolView",
    "triggers.create": "automations.LinkView",
    "vision.edit": "memory.SavedView",
    "vision.get": "memory.RecordView",
    "vision.set": "memory.SavedView",
    "whoami": "keys.IdentityView",
}


def view_of(name: str) -> Callable[..., View]:
    if name not in _OWN:
        return functools.partial(View, columns=table().entry(name).columns)
    module, _, kind = _OWN[name].partition(".")
    view: Callable[..., View] = getattr(importlib.import_module(f"taikit.commands.render.{module}"), kind)
    return view
