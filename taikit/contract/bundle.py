"""The contract bundle: the schemas that inputs are held to, constants, and conformance vectors."""

from typing import Any

import msgspec

from taikit.contract import features
from taikit.contract.features import Package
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
    additions = features.modules("conformance")
    constants = _CONSTANTS | {name: value for module in additions for name, value in module.CONSTANTS.items()}
    vectors = {vector.name: vector for module in additions for vector in module.VECTORS}
    return of(features.core()) | msgspec.to_builtins({"constants": dict(sorted(constants.items())), "vectors": vectors})


def of(package: Package) -> dict[str, Any]:
    shapes = Shapes(package.operations, "#/$defs/")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"{package.title} contract",
        "version": package.version,
        "operations": {
            operation.name: {
                "method": operation.route.method,
                "path": operation.route.template,
                "request": shapes.reference(shapes.name_of(operation.request)),
                "response": shapes.envelope(operation),
            }
            for operation in package.operations
        },
        "$defs": shapes.components,
    }
