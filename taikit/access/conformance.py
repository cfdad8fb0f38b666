"""What keys add to the contract bundle."""

from taikit.access.roles import BUILT_IN
from taikit.access.tokens import PREFIXES
from taikit.core.caller import LOGIN_COOKIE
from taikit.core.vector import accepted, refused

CONSTANTS = {
    "KEY_PREFIX": PREFIXES["key"],
    "ROLE_PERMISSIONS": {name: role.definition.permissions for name, role in BUILT_IN.items()},
    "LOGIN_COOKIE": LOGIN_COOKIE,
}

_CREATE = "keys.create"

VECTORS = [
    accepted("a key needs only a name", _CREATE, {"name": "ci"}),
    accepted("an expiry may be a duration", _CREATE, {"name": "ci", "expires": "30d"}),
    accepted("an expiry may be a date", _CREATE, {"name": "ci", "expires": "2999-01-31T12:00:00+02:00"}),
    accepted("a condition may be null", _CREATE, {"name": "ci", "condition": None}),
    refused("a key without a name", _CREATE, {}, "name", "required"),
    refused("a name that ends in a newline", _CREATE, {"name": "ci\n"}, "name", "pattern"),
    refused("an unknown role", _CREATE, {"name": "ci", "role": "root"}, "role", "value"),
    refused("a rate in words", _CREATE, {"name": "ci", "rateLimit": "60/min"}, "rateLimit", "pattern"),
    accepted("a principal needs only a name", "principals.create", {"name": "deploy-bot"}),
    refused("a principal of an unknown kind", "principals.create", {"name": "x", "kind": "robot"}, "kind", "enum"),
    accepted("a role may hold nothing", "roles.create", {"name": "nothing"}),
    refused("an unknown permission", "roles.create", {"name": "x", "permissions": ["root"]}, "permissions.0", "enum"),
    refused("a token for nobody", "tokens.create", {}, "subject", "required"),
    refused("a lane in upper case", _CREATE, {"name": "ci", "lanes": ["Ops"]}, "lanes.0", "pattern"),
    refused("an expiry in words", _CREATE, {"name": "ci", "expires": "soon"}, "expires", "pattern"),
    refused("a date that does not exist", _CREATE, {"name": "ci", "expires": "2999-02-30"}, "expires", "format"),
    refused("an expiry in the past", _CREATE, {"name": "ci", "expires": "2001-01-01"}, "expires", "value"),
    refused("a condition that is not jq", _CREATE, {"name": "ci", "condition": ".["}, "condition", "jq"),
]
