"""What an automation is: when it fires, and what it then does."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from taikit.core.fields import About, Duration, Expression, Name, Record, Shaped, Slug, Timestamp, ToolName
from taikit.core.settings import Span
from taikit.core.signatures import Scheme
from taikit.resources.texts import Text

MAX_STEPS = 100
MAX_ITEMS = 1000

Overlap = Literal["skip", "queue", "allow"]
StepId = Annotated[str, Shaped("[A-Za-z_][A-Za-z0-9_-]{0,63}", "a name of up to 64 letters, digits, _ and -")]

_TEMPLATED = {"notify": ("message",), "ask": ("question", "onReact")}

_KEYS = {
    "event": "What was delivered; for a schedule, {scheduledAt}.",
    "trigger": "How it came: kind, name, deliveryId and type.",
    "steps": "The output of each earlier step, by its id.",
    "item": "With forEach: one of its items.",
}
_SAMPLE = {
    "event": {"host": "db"},
    "trigger": {"kind": "topic", "name": "deploy"},
    "steps": {"list": [1, 2]},
    "item": 1,
}


def _jq(returns: str, *caveats: str, keys: int = len(_KEYS)) -> Meta:
    named = dict(list(_KEYS.items())[:keys])
    sample = {name: _SAMPLE[name] for name in named}
    return Expression(label="run", blurb="The run so far.", keys=named, returns=returns, caveats=caveats, sample=sample)


CONDITION = _jq(
    "Whether to run: anything but false and null.", "If it fails, that is recorded as a failed run.", keys=2
)
ARGUMENTS = _jq("One object, whose fields are added to args.")


class Part(Record, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class When(Part, kw_only=True):
    """It has one of cron, every, at, topic and webhook."""

    cron: Annotated[Name | None, About("As in a crontab: five fields, or such as @daily.")] = None
    every: Annotated[Span | None, About("An interval, counted from when it was armed.")] = None
    at: Annotated[Name | None, About("One time, such as 2030-01-31T09:00; with no offset, in its timezone.")] = None
    topic: Slug | None = None
    webhook: Annotated[Slug | None, About("The last segment of its address.")] = None
    scheme: Annotated[Scheme | None, About("How deliveries are signed. On a topic, this lets a signature in.")] = None
    public: Annotated[bool, About("On a topic: anyone may fire it, with no key and no signature.")] = False
    condition: Annotated[Text | None, CONDITION] = None

    @property
    def listens(self) -> str | None:
        return f"topic:{self.topic}" if self.topic else f"webhook:{self.webhook}" if self.webhook else None

    @property
    def path(self) -> str | None:
        if self.topic:
            return f"/universal_webhook/{self.topic}"
        return self.webhook and f"/api/webhooks/{self.webhook}"

    @property
    def schemes(self) -> list[Scheme]:
        """Unless one is given, Standard Webhooks; and first that of a source which is named for its sender."""
        named: dict[str | None, Scheme] = {"github": "github", "stripe": "stripe"}
        own = named.get(self.webhook)
        return [self.scheme] if self.scheme else [own, "standard"] if own else ["standard"]


class Retry(Part, kw_only=True):
    attempts: Annotated[int, Meta(ge=1, le=20), About("In all, the first included.")]
    delay: Annotated[Duration, About("Before the second. It doubles each time, up to an hour.")] = "1s"


class TaskStep(Part, kw_only=True):
    id: StepId
    tool: ToolName
    args: Annotated[dict[str, Any], About("Taken as they are.")] = {}
    args_expr: Annotated[Text | None, ARGUMENTS] = None
    if_: Annotated[Text | None, _jq("Whether to do it.", "It is asked of each item if it reads .item.")] = (
        msgspec.field(default=None, name="if")
    )
    for_each: Annotated[Text | None, _jq(f"One list, or several values: up to {MAX_ITEMS:,} items.", keys=3)] = None
    retry: Annotated[
        Annotated[int, Meta(ge=0, le=19)] | Retry | None, About("A number is that many more attempts.")
    ] = None

    @property
    def retries(self) -> Retry:
        return self.retry if isinstance(self.retry, Retry) else Retry(attempts=1 + (self.retry or 0))

    def templates(self, args: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """Those of these arguments that its tool would render or run."""
        return {name: args[name] for name in _TEMPLATED.get(self.tool, ()) if isinstance(args.get(name), dict)}

    @property
    def expressions(self) -> dict[str, Text]:
        named = {"argsExpr": self.args_expr, "if": self.if_, "forEach": self.for_each}
        return {name: text for name, text in named.items() if text is not None}


class Budget(Part, kw_only=True):
    steps: Annotated[Annotated[int, Meta(ge=1, le=1000)] | None, About("By default turn_steps.")] = None
    time: Annotated[Span | None, About("Of work; by default turn_timeout.")] = None
    tokens: Annotated[Annotated[int, Meta(ge=1)] | None, About("No step begins once these are spent.")] = None


class Task(Part, kw_only=True):
    """It has steps, or a goal."""

    steps: Annotated[list[TaskStep], Meta(max_length=MAX_STEPS)] = []
    goal: Annotated[Text | None, About("What the agent is to do, in words.")] = None
    budget: Budget | None = None
    tools: Annotated[
        Annotated[list[ToolName], Meta(max_length=MAX_STEPS)] | None,
        About("With a goal: the only tools of the catalog that it may call. Grants of them are asked for."),
    ] = None

    @property
    def foreseen(self) -> list[TaskStep]:
        """Its steps; or for each tool of a goal, one whose arguments are the agent's."""
        chosen = "whatever the agent chooses"
        return self.steps or [TaskStep(id="goal", tool=tool, args_expr=chosen) for tool in self.tools or ()]


class Definition(Part, kw_only=True):
    when: When
    task: Task
    description: str | None = None
    timezone: str | None = None
    overlap: Overlap | None = None

    @property
    def overlapping(self) -> Overlap:
        """A schedule comes round again, and a delivery does not."""
        return self.overlap or ("queue" if self.when.listens else "skip")

    def expressions(self) -> Iterator[tuple[str, Text]]:
        """Each, with its path."""
        if self.when.condition is not None:
            yield "when.condition", self.when.condition
        for number, step in enumerate(self.task.steps):
            yield from ((f"task.steps.{number}.{name}", text) for name, text in step.expressions.items())


class Trigger(Record, kw_only=True, omit_defaults=True):
    """What started a run."""

    kind: Literal["schedule", "topic", "webhook", "manual"]
    name: Annotated[str | None, About("The topic or the source.")] = None
    scheduled_at: Timestamp | None = None
    delivery_id: str | None = None
    type: Annotated[str | None, About("GitHub's name for the event.")] = None
    rerun_of: str | None = None
    missed: Annotated[int | None, About("The slots that a missed run stands for, from scheduledAt on.")] = None
    missed_until: Annotated[Timestamp | None, About("The last of them.")] = None
