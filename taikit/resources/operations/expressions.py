"""Try jq expressions out."""

from typing import Annotated, Any

from taikit.context import Context
from taikit.core.errors import Invalid
from taikit.core.fields import About, Argument, Option, Record, Request
from taikit.core.jq.pool import JqError
from taikit.core.operation import operation
from taikit.resources import texts
from taikit.resources.texts import Plain, Templated

MAX_OUTPUTS = 1000


class Evaluate(Request, kw_only=True):
    expression: Annotated[Plain, Argument("The jq expression.")]
    input: Annotated[Any, Option("What `.` is.")] = None
    variables: Annotated[dict[str, Any], Option("Its `$variables`, by name.")] = {}


class Evaluation(Record, kw_only=True):
    """An expression that fails is an answer too."""

    outputs: Annotated[list[Any], About(f"The first {MAX_OUTPUTS:,}.")]
    error: Annotated[str | None, About("Why it does not compile, or how it failed.")]


@operation("expressions.eval", "POST /api/expressions/eval", needs="credential", mutates=False)
def evaluate(ctx: Context, request: Evaluate) -> Evaluation:
    """Run a jq expression as a stored one would be run, within the same limits.

    Example: taikit expressions eval '.port > $least' --input '{"port": 5432}' --variables '{"least": 1024}'
    """
    try:
        program = texts.compiled(ctx, Templated(content=request.expression, kwargs=request.variables), "")
        outputs = program.run(ctx, request.input, ctx.settings.jq_timeout, f"limit({MAX_OUTPUTS}; ", ")")
    except Invalid as error:
        return Evaluation(outputs=[], error=error.message.removeprefix(".kwargs: "))
    except JqError as error:
        return Evaluation(outputs=[], error=str(error))
    return Evaluation(outputs=outputs, error=None)
