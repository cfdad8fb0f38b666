"""Holding an input to the committed contract, and wording a refusal without repeating what was sent."""

import functools
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.protocols import Validator

from taikit.core.errors import Fault, Invalid
from taikit.core.fields import Request
from taikit.core.operation import Operation
from taikit.plugins.installed import schema_of

MAX_FAULTS = 20

_RULES = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be over {}",
    "exclusiveMaximum": "must be under {}",
    "minLength": "must have a length of at least {}",
    "maxLength": "must have a length of at most {}",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "type": "must be of type {}",
}


def validate(operation: Operation, data: Any) -> Request:
    errors = validator(operation.name).iter_errors(data)
    found = [fault for error in islice(errors, MAX_FAULTS) for fault in _faults(error)]
    faults = list(dict.fromkeys(found))[:MAX_FAULTS]
    if not faults:
        try:
            return msgspec.convert(data, operation.request)
        except msgspec.ValidationError as error:
            # The schema takes 5.0 for an integer, and the type does not.
            at = re.search(r" - at `\$\.?(.*)`$", str(error))
            path = re.sub(r"\[(\d+)\]", r".\1", at[1]) if at else ""
            kind = "an integer, with no fraction" if "`int" in str(error) else "of the type that the contract gives"
            faults = [(path, "type", f"must be {kind}")]
    raise Invalid.of([(path, keyword, rule if path else f"the body: {rule}") for path, keyword, rule in faults])


@functools.cache
def validator(name: str) -> Validator:
    built: Validator = _BoundedValidator(schema_of(name, "request"))
    return built


def _items(validator: Validator, items: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    """A list that is too long is refused without a look at each item."""
    if not isinstance(instance, list) or len(instance) <= schema.get("maxItems", len(instance)):
        yield from Draft202012Validator.VALIDATORS["items"](validator, items, instance, schema)


def _properties(validator: Any, properties: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    """The library's own builds a validator for each field, on every call."""
    if isinstance(instance, dict):
        for name in filter(instance.__contains__, properties):
            for error in _of_part(validator, properties[name]).iter_errors(instance[name]):
                error.path.appendleft(name)
                yield error


def _any_of(validator: Any, choices: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if "discriminator" in schema:
        yield from _tagged(validator, choices, instance, schema["discriminator"])
        return
    for choice in choices:
        # Wording why a choice of another type fails would cost more than all the rest.
        is_of_type = not isinstance(choice.get("type"), str) or validator.is_type(instance, choice["type"])
        if is_of_type and not next(_of_part(validator, choice).iter_errors(instance), None):
            return
    yield from Draft202012Validator.VALIDATORS["anyOf"](validator, choices, instance, schema)


def _tagged(validator: Any, choices: Any, instance: Any, discriminator: Any) -> Iterator[ValidationError]:
    """Only the choice that the tag names is tried. Trying each would double the work at every level of a tree."""
    field, references = discriminator["propertyName"], discriminator["mapping"]
    tag = instance.get(field) if isinstance(instance, dict) else None
    if isinstance(tag, str) and tag in references:
        chosen = next(choice for choice in choices if choice["$ref"] == references[tag])
        yield from _of_part(validator, chosen).iter_errors(instance)
    else:
        tagged = {"type": "object", "required": [field], "properties": {field: {"enum": list(references)}}}
        yield from Draft202012Validator(tagged).iter_errors(instance)


def _of_part(validator: Any, schema: Any) -> Any:
    """A part of a bundle lives as long as the process, and its references mean the same in each of its operations."""
    if id(schema) not in _parts:
        _parts[id(schema)] = validator.evolve(schema=schema)
    return _parts[id(schema)]


_parts: dict[int, Validator] = {}
_KEYWORDS = {"items": _items, "properties": _properties, "anyOf": _any_of}
_BoundedValidator = validators.extend(Draft202012Validator, _KEYWORDS)  # type: ignore[no-untyped-call]


def _faults(error: ValidationError) -> Iterator[Fault]:
    keyword, path = str(error.validator), [str(part) for part in error.absolute_path]
    schema: Any = error.schema
    instance: Any = error.instance
    if error.context:
        # The choices in our requests differ in type, so the one that was meant is that of the value.
        inner_first = sorted(error.context, key=lambda each: not each.relative_path)
        typed = (each for each in inner_first if each.validator != "type" or each.relative_path)
        yield from _faults(next(typed, error.context[0]))
    elif keyword == "required":
        for name in schema["required"]:
            if name not in instance:
                yield ".".join([*path, name]), keyword, "is required"
    elif keyword == "additionalProperties":
        for name in islice((name for name in instance if name not in schema["properties"]), MAX_FAULTS):
            yield ".".join([*path, name[:64]]), keyword, "is not a known field"
    else:
        yield ".".join(path), keyword, _rule(keyword, schema)


def _rule(keyword: str, schema: Any) -> str:
    if keyword == "pattern":
        return f"must be {schema['x-taikit-rule']}" if "x-taikit-rule" in schema else f"must match {schema['pattern']}"
    if keyword == "enum":
        return f"must be one of {', '.join(map(str, schema['enum']))}"
    return _RULES.get(keyword, "is not valid").format(schema.get(keyword))
