"""Who is asking or deciding."""

import getpass
import os
from dataclasses import dataclass, field
from operator import not_
from typing import Literal, get_args

from stepwell.errors import AccessError

Role = Literal["viewer", "operator", "approver", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each has the rights of those before it."""
Via = Literal["python", "cli", "mcp", "http", "unattended"]
KEY_HOLDER = "api-key"
"""The name of whoever sends STEPWELL_API_KEY."""


@dataclass(frozen=True)
class User:
    name: str
    role: Role = "admin"
    via: Via = "python"
    is_namesake: bool = field(default=False, metadata={"exclude_if": not_})
    """They signed in to a server under the name of the account that runs it, and are not that account."""

    @property
    def identity(self) -> str:
        """What owns their notes."""
        return self.name.casefold() + " (signed in)" * self.is_namesake

    def has_role(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def demand_role(self, role: Role, action: str) -> None:
        if not self.has_role(role):
            raise AccessError(f"{action} takes the role {role}, and {self.name} has the role {self.role}.")


def system_user(via: Via = "python") -> User:
    """The account that runs this process. It is an admin, since it can open the database anyway."""
    if os.name != "posix":
        return User(getpass.getuser(), "admin", via)
    import pwd  # `getpass` would believe $USER, with which one person could pass for a second

    try:
        return User(pwd.getpwuid(os.getuid()).pw_name, "admin", via)
    except KeyError:  # a container may run under a number that has no account
        return User(f"uid-{os.getuid()}", "admin", via)
