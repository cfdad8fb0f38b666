"""Where settings come from: defaults, then other homes on the database, config.toml, `TAIKIT_*`, and options."""

import os
from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from taikit.core.errors import Invalid
from taikit.core.settings import PREFIX, Settings, is_loopback, types

CONFIG_FILE = "config.toml"

Origin = Literal["default", "shared", "file", "environment", "option"]


class Sources:
    """What was given, as it is now. What is wrong is left out, and told in `problems`."""

    def __init__(self, home: str | None = None, **options: Any) -> None:
        """An option that is None was not given."""
        self.home = os.path.realpath(os.path.expanduser(home or os.environ.get(f"{PREFIX}HOME") or Settings().home))
        self.problems: list[str] = []
        self._options = options
        variables = {name: value for name, value in os.environ.items() if name.startswith(PREFIX) and value}
        variables.pop(f"{PREFIX}HOME", None)
        self.layers: dict[Origin, dict[str, Any]] = {
            "file": self._from_file(os.path.join(self.home, CONFIG_FILE)),
            "environment": self._checked({name: (name[len(PREFIX) :], value) for name, value in variables.items()}),
            "option": self._checked({f"--{name}": (name, at) for name, at in options.items() if at is not None}),
        }
        if contradicted := contradiction(self.settings()):
            self.problems.append(contradicted)

    def again(self) -> "Sources":
        return Sources(self.home, **self._options)

    def valid(self) -> "Sources":
        if self.problems:
            raise Invalid(self.problems[0])
        return self

    def settings(self, shared: Mapping[str, Any] = {}) -> Settings:
        return Settings(home=self.home, **{name: value for name, (_, value) in self.given(shared).items()})

    def given(self, shared: Mapping[str, Any] = {}) -> dict[str, tuple[Origin, Any]]:
        layers: dict[Origin, Mapping[str, Any]] = {"shared": shared}
        return {name: (at, value) for at, layer in (layers | self.layers).items() for name, value in layer.items()}

    def _from_file(self, path: str) -> dict[str, Any]:
        if not os.path.lexists(path):
            return {}
        import tomllib

        from taikit.core.text import read_text, with_line_feeds

        try:
            values = tomllib.loads(with_line_feeds(read_text(path)))
            return self._checked({f"{name} in {path}": (name, value) for name, value in values.items()})
        except (ValueError, RecursionError) as error:
            self.problems.append(f"{path} is not valid TOML: {error}")
        except Invalid as error:
            self.problems.append(error.message)
        return {}

    def _checked(self, by_label: dict[str, tuple[str, Any]]) -> dict[str, Any]:
        values = {}
        for label, (name, value) in by_label.items():
            try:
                values[normal(name)] = convert(normal(name), label, value)
            except Invalid as error:
                self.problems.append(error.message)
        return values


def load_settings() -> Settings:
    return Sources().valid().settings()


def normal(name: str) -> str:
    return name.lower().replace("-", "_")


def require_known(name: str, label: str) -> None:
    if name not in Settings.__struct_fields__:
        from difflib import get_close_matches

        close = get_close_matches(name, Settings.__struct_fields__, n=1)
        hint = f"did you mean {close[0]}?" if close else "`taikit config show` lists them"
        raise Invalid(f"{label} is not a setting: {hint}")


def convert(name: str, label: str, value: Any) -> Any:
    """A setting's value from its text. `label` says where it was given."""
    require_known(name, label)
    if name == "home":
        raise Invalid(f"home cannot be set in {CONFIG_FILE}, which lies inside it: set {PREFIX}HOME")
    kind = types()[name]
    if isinstance(value, str):
        value = value.replace(",", " ").split() if isinstance(getattr(Settings(), name), tuple) else value.strip()
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        schema = msgspec.json.schema(kind)
        parts = (schema, schema.get("items", {}), *schema.get("anyOf", ()))
        rule = next((part["x-taikit-rule"] for part in parts if "x-taikit-rule" in part), None)
        rule = rule or " or ".join(schema.get("enum", ()))
        raise Invalid(f"{label} must be {rule}" if rule else f"{label} is not valid: {error}") from None


def contradiction(settings: Settings) -> str | None:
    if (settings.mcp_remote_jwks or settings.mcp_remote_audience) and not settings.mcp_remote_as:
        return "mcp_remote_jwks and mcp_remote_audience go with mcp_remote_as: set that, or remove them"
    if not settings.no_auth:
        return None
    if not is_loopback(settings.host):
        return "no_auth (--no-auth) is accepted on loopback only: change host, or use keys"
    if not settings.is_on_loopback:
        return "no_auth (--no-auth) contradicts a base_url that is not loopback: remove one"
    if settings.admin_token:
        return f"no_auth (--no-auth) contradicts admin_token ({PREFIX}ADMIN_TOKEN): remove one"
    return None
