"""From a `[sources.NAME]` table to a `Source`, with `${NAME}` taken from the environment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any
from urllib.parse import quote, unquote

from pydantic import SecretStr, ValidationError

from stepwell.errors import did_you_mean
from stepwell.timeseries.sources.cache import digest
from stepwell.timeseries.sources.source import KINDS, Source, SourceError

_BUILT_IN = {"epics-archiver": "appliance", "prometheus": "prometheus", "postgresql": "postgresql", "opcua": "opcua"}
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_PASSWORD_IN_URL = re.compile(r"://[^:/]*:(.+)@|password=([^&\s]+)")
_SHORTEST_HIDDEN = 6  # a shorter value, such as a port, would be found in every message


@dataclass(frozen=True)
class Configured:
    source: Source = field(repr=False)
    identity: str
    """Changes with any setting that bears on the samples."""
    secrets: Mapping[str, str] = field(repr=False)
    """Each text that no message may show, and what stands in its place."""

    def without_secrets(self, message: str) -> str:
        if not self.secrets:
            return message
        longest_first = "|".join(map(re.escape, sorted(self.secrets, key=len, reverse=True)))
        return re.sub(longest_first, lambda found: self.secrets[found[0]], message)


def configure(name: str, table: Mapping[str, Any], environment: Mapping[str, str]) -> Configured:
    """Raises `SourceError`, which never shows a setting's value. Nothing is connected to."""
    place = f"[sources.{name}] in channels.toml"
    variables = dict.fromkeys(_VARIABLE.findall(repr(table)))
    if unset := [variable for variable in variables if variable not in environment]:
        raise SourceError(f"{place} needs {' and '.join(unset)}, which is not set in the environment or in .env.")
    given = {key: _expanded(value, environment) for key, value in table.items()}
    kind = _kind_called(str(given.pop("kind", "")), place)
    try:
        source = kind(**given)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors(include_input=False)]
        raise SourceError(f"{place} is not valid. {'; '.join(faults).replace('Value error, ', '')}.") from None
    except TypeError as error:  # a subclass that lacks a method
        raise SourceError(f"{place} cannot be used: {error}.") from None
    secrets = {environment[one]: f"${{{one}}}" for one in variables if len(environment[one]) >= _SHORTEST_HIDDEN}
    identity = digest(kind.kind, sorted(item for item in given.items() if item[0] != "timeout"))
    return Configured(source, identity, dict.fromkeys(_passwords(source), "***") | secrets)


def _kind_called(kind: str, place: str) -> type[Source]:
    if kind in _BUILT_IN:
        import_module(f"{__package__}.{_BUILT_IN[kind]}")
    if kind not in KINDS:
        known = list(dict.fromkeys([*_BUILT_IN, *KINDS]))
        raise SourceError(f"{place} needs a `kind`, which is one of {', '.join(known)}.{did_you_mean(kind, known)}")
    return KINDS[kind]


def _expanded(value: Any, environment: Mapping[str, str]) -> Any:
    if isinstance(value, list):
        return [_expanded(one, environment) for one in value]
    if isinstance(value, dict):
        return {key: _expanded(one, environment) for key, one in value.items()}
    if not isinstance(value, str):
        return value

    def replacement(found: re.Match[str]) -> str:
        # In `scheme://user:${PASSWORD}@host`, a bare @ or / would move a part of the password into the address.
        is_login = "://" in value[: found.start()] and "@" in value[found.end() :]
        return quote(unquote(environment[found[1]]), safe=":") if is_login else environment[found[1]]

    return _VARIABLE.sub(replacement, value)


def _passwords(source: Source) -> list[str]:
    found = []
    for _, value in source:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        if isinstance(text, str):
            found += [text] * isinstance(value, SecretStr)
            found += [one for pair in _PASSWORD_IN_URL.findall(text) for one in pair]
    return [spelling for one in found if one for spelling in (one, unquote(one))]
