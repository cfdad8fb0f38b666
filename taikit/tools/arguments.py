"""Holding arguments to a schema from any upstream, and wording a refusal without repeating what was sent."""

import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from itertools import islice
from typing import Any

import msgspec
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from msgspec import Struct

from taikit.apidoc.nodes import File
from taikit.core.documents import deeper_than
from taikit.core.errors import Fault, Invalid, some
from taikit.tools.definition import Schema
from taikit.tools.openapi.conversion import DEFS, Converter, Uses
from taikit.tools.openapi.references import References

MAX_FAULTS = 20
MAX_DEPTH = 64

_RULES = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have a length of at least {}",
    "maxLength": "must have a length of at most {}",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "minProperties": "must have at least {} fields",
    "maxProperties": "must have at most {} fields",
    "uniqueItems": "must not repeat an item",
    "pattern": "must match the pattern {}",
    "anyOf": "must fit one of its choices",
    "oneOf": "must fit exactly one of its choices",
    "not": "is not allowed",
}
_OLD_DRAFT = re.compile(r"/draft-0[3-7]/")

MAX_REFERENCES = 10_000

Searches = Callable[[str, str], bool]


class _Check(Struct):
    definitions: dict[str, Schema]
    searches: Searches | None
    applying: set[tuple[str, int]] = set()
    """Each definition that is being applied, with the id of the value."""
    followed: int = 0


_check: ContextVar[_Check] = ContextVar("check")


def checker(schema: Schema, *, name: str = "args", searches: Searches | None = None) -> Callable[[Any], None]:
    """A rule that cannot be checked here is left to the upstream. Nothing is ever fetched.

    `name` begins each fault's path. `searches` tries a pattern on a text, in place of Python's own.
    """
    file, uses = File(schema, "the schema"), Uses()
    converter = Converter(References(file), None, legacy=bool(_OLD_DRAFT.search(str(schema.get("$schema")))))
    try:
        usable = converter.standalone(converter.convert(schema, file, uses), uses)
    except RecursionError:
        raise Invalid.field(name, "cannot be checked, as the schema is nested too deeply", "depth") from None
    validator = _Validator(usable)

    def check(args: Any) -> None:
        if deeper_than(args, MAX_DEPTH):
            raise _too_deep(name)
        token = _check.set(_Check(usable.get("$defs", {}), searches))
        try:
            errors = islice(validator.iter_errors(args), MAX_FAULTS)
            faults = list(dict.fromkeys(fault for error in errors for fault in _faults(error)))[:MAX_FAULTS]
        except RecursionError:
            raise _too_deep(name) from None
        finally:
            _check.reset(token)
        if faults:
            raise Invalid.of([(name + path, keyword, rule) for path, keyword, rule in faults])

    return check


def check_schema(schema: Any, path: str) -> None:
    """Refuse a user's own schema unless it is a valid JSON Schema for an object."""
    if not isinstance(schema, dict) or schema.get("type") != "object":
        raise Invalid.field(path, 'must be a JSON Schema with "type": "object"')
    if deeper_than(schema, MAX_DEPTH):
        raise _too_deep(path)
    dialect: Any = Draft202012Validator
    try:
        if isinstance(schema.get("$schema"), str):
            dialect = validators.validator_for(schema, default=dialect)
        # With formats on, a sound pattern that Python cannot compile would be refused.
        dialect.check_schema(schema, format_checker=None)
    except SchemaError as error:
        where = ".".join(str(part)[:64] for part in error.absolute_path)
        raise Invalid.field(path, f"must be a valid JSON Schema, and is not at {where or 'the top'}") from None
    except ValueError:
        raise Invalid.field(path, "must have a URI as its $schema") from None
    except RecursionError:
        raise _too_deep(path) from None


def _too_deep(path: str) -> Invalid:
    return Invalid.field(path, "is nested too deeply to be checked", "depth")


def _reference(validator: Any, reference: str, instance: Any, schema: Schema) -> list[ValidationError]:
    """A definition that comes back to itself for the same value, as a parent does through its subtypes, holds."""
    state = _check.get()
    definitions, applying, key = state.definitions, state.applying, (reference, id(instance))
    state.followed += 1
    if state.searches and state.followed > MAX_REFERENCES:
        raise RecursionError
    if key in applying:
        return []
    applying.add(key)
    errors = list(islice(validator.descend(instance, definitions[reference.removeprefix(DEFS)]), MAX_FAULTS))
    applying.remove(key)
    return errors


def _multiple_of(validator: Any, step: float, instance: Any, schema: Schema) -> Iterator[ValidationError]:
    """Through decimal text, so that 19.99 is a multiple of 0.01."""
    if validator.is_type(instance, "number"):
        text = repr(instance)
        if text in ("nan", "inf", "-inf") or Fraction(text) % Fraction(repr(step)):
            yield ValidationError("is not a multiple")


def _pattern(validator: Any, pattern: str, instance: Any, schema: Schema) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not (_check.get().searches or re.search)(pattern, instance):
        yield ValidationError("does not match")


_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {"$ref": _reference, "multipleOf": _multiple_of, "pattern": _pattern}
)


def _faults(error: ValidationError) -> Iterator[Fault]:
    """Their paths go on from the name of the whole value."""
    keyword, path = str(error.validator), "".join(f".{str(part)[:64]}" for part in error.absolute_path)
    schema: Any = error.schema
    instance: Any = error.instance
    if error.context:
        yield from _choice_faults(error, path)
    elif keyword == "required":
        yield from ((f"{path}.{name}", keyword, "is required") for name in schema[keyword] if name not in instance)
    elif keyword == "additionalProperties":
        known, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
        unknown = (name for name in instance if name not in known and not any(re.search(p, name) for p in patterns))
        yield from ((f"{path}.{name[:64]}", keyword, "is not a known field") for name in islice(unknown, MAX_FAULTS))
    else:
        yield path, keyword, _rule(keyword, error.validator_value)


def _choice_faults(error: ValidationError, path: str) -> Iterator[Fault]:
    """If only one choice is for a value of this type, it is the one that was meant."""
    choices: dict[Any, list[ValidationError]] = {}
    for each in error.context or ():
        choices.setdefault(each.relative_schema_path[0], []).append(each)
    meant = [
        errors
        for errors in choices.values()
        if not any(each.validator == "type" and not each.relative_path for each in errors)
    ]
    if len(meant) == 1:
        yield from (fault for each in meant[0][:MAX_FAULTS] for fault in _faults(each))
    elif meant:
        yield path, str(error.validator), _RULES[str(error.validator)]
    else:
        wanted = (each.validator_value for each in error.context or () if each.validator == "type" and not each.path)
        yield path, "type", _rule("type", list(dict.fromkeys(name for each in wanted for name in _listed(each))))


def _rule(keyword: str, value: Any) -> str:
    if keyword == "type":
        return f"must be of type {' or '.join(_listed(value))}"
    if keyword in ("enum", "const"):
        allowed = [msgspec.json.encode(each).decode()[:64] for each in (value if keyword == "enum" else [value])]
        return f"must be {'one of ' if len(allowed) > 1 else ''}{some(allowed)}" if allowed else _RULES["not"]
    return _RULES.get(keyword, f"breaks the schema's {keyword} rule").format(value)


def _listed(value: Any) -> list[str]:
    return value if isinstance(value, list) else [value]
