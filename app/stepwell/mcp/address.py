"""Where a server is, and which of the values that reach it are secret."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

_HIDDEN = "[hidden]"
_CREDENTIAL = re.compile("key|token|secret|passw|auth|cookie|credential", re.IGNORECASE)
_IN_URL = re.compile(r"://[^/:@]*:(?P<password>[^/]*)@|[?&](?P<name>[^=&#]*)=(?P<value>[^&#]*)")
_ORDINARY = re.compile(r".{0,7}|[A-Za-z]{8,12}")
_SHORTEST_CREDENTIAL = 4


@dataclass(frozen=True, repr=False)
class Address:
    command: Sequence[str] = ()
    folder: Path = Path()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    def hide(self, value: Any) -> Any:
        """Text or JSON from the server, without the secrets that it was given."""
        if isinstance(value, dict):
            return {self.hide(name): self.hide(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.hide(item) for item in value]
        if isinstance(value, str):
            for secret in self._secrets:
                value = value.replace(secret, _HIDDEN)
        return value

    def one_line(self, text: str) -> str:
        """A server's words, fit for an error message."""
        return "".join(letter if letter.isprintable() else " " for letter in self.hide(text)[:500]).strip()

    @cached_property
    def _secrets(self) -> list[str]:
        """Longest first."""
        named = [*self.env.items(), *self.headers.items()]
        named += [(name, value.partition(" ")[2]) for name, value in self.headers.items()]  # after "Bearer"
        named += [("", line) for value in self.env.values() for line in value.splitlines()]  # of a private key
        for match in _IN_URL.finditer("#".join([self.url, *self.env.values()])):
            text = match["password"] or match["value"] or ""
            named += [(match["name"] or "password", form) for form in (text, unquote(text))]
        secrets = {
            form
            for name, value in named
            if _is_secret(name, value)
            for form in (value, json.dumps(value)[1:-1], quote(value, safe=""))
        }
        return sorted(secrets, key=len, reverse=True)


def _is_secret(name: str, value: str) -> bool:
    """Short values, plain words and paths are left alone, or `DEBUG=1` would spoil every number in a result."""
    ordinary = len(value) < _SHORTEST_CREDENTIAL if _CREDENTIAL.search(name) else _ORDINARY.fullmatch(value)
    return not ordinary and not _is_path(value)


def _is_path(value: str) -> bool:
    try:
        return Path(value).is_absolute() and Path(value).exists()
    except (OSError, ValueError):
        return False
