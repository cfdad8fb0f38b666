"""The contract bundle: the schemas that inputs are held to, constants, and conformance vectors."""

from typing import Any

import msgspec

import taikit
from taikit.contract import features
from taikit.contract.shapes import Shapes
from taikit.core.errors import CODES
from taikit.core.page import DEFAULT_LIMIT, MAX_LIMIT
from taikit.core.power import GLOBAL, PRIVATE

_CONSTANTS = {
    "DEFAULT_LANE": GLOBAL,
    "PRIVATE_LANE": PRIVATE,
    "DEFAULT_LIMIT": DEFAULT_LIMIT,
    "MAX_LIMIT": MAX_LIMIT,
    "ERROR_STATUSES": CODES,
}


def document() -> Any:
    """A feature adds to it through CONSTANTS and VECTORS in its `conformance` module."""
    operations = features.operations()
    shapes = Shapes(operations, "#/$defs/")
    additions = features.modules("conformance")
    constants = _CONSTANTS | {name: value for module in additions for name, value in module.CONSTANTS.items()}
    return msgspec.to_builtins(
        {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "taikit contract",
            "version": taikit.__version__,
            "operations": {
                operation.name: {
                    "method": operation.route.method,
                    "path": operation.route.template,
                    "request": shapes.reference(operation.request.__name__),
                    "response": shapes.envelope(operation),
                }
                for operation in operations
            },
            "$defs": shapes.components,
            "constants": dict(sorted(constants.items())),
            "vectors": {vector.name: vector for module in additions for vector in module.VECTORS},
        }
    )
