"""The entries of a capability's `requires`, and what they demand of a step's inputs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from stepwell.errors import ConfigurationError, ContextError

RequirementSpec = str | tuple[str, str]
_CARDINALITIES = ("single", "multiple", "optional")


class Requirement(NamedTuple):
    type: str
    cardinality: str | None = None

    @property
    def optional(self) -> bool:
        return self.cardinality == "optional"

    def problem_with(self, count: int) -> str | None:
        """Why `count` contexts, at least one, do not meet this requirement; None if they do."""
        if self.cardinality == "single" and count > 1:
            return f"a single `{self.type}` is required, but {count} were given"
        if self.cardinality == "multiple" and count == 1:
            return f"multiple `{self.type}` contexts are required, but only one was given"
        return None


def parse_requirements(specs: Iterable[object]) -> list[Requirement]:
    requirements = []
    for spec in specs:
        match spec:
            case str() if spec:
                requirements.append(Requirement(spec))
            case (str(name), str(cardinality)) if cardinality in _CARDINALITIES:
                requirements.append(Requirement(name, cardinality))
            case _:
                raise ConfigurationError(
                    f'{spec!r} is not a requirement. Write "TYPE", or ("TYPE", cardinality) where the cardinality '
                    'is "single", "multiple" or "optional".'
                )
    return requirements


def check_inputs(requirements: Sequence[Requirement], counts: Mapping[str, int], mode: str) -> None:
    """Raise ContextError unless inputs with these counts by type meet the requirements."""
    if mode not in ("hard", "soft"):
        raise ConfigurationError(f'constraint_mode must be "hard" or "soft", not {mode!r}.')
    missing = ", ".join(f"`{r.type}`" for r in requirements if not r.optional and r.type not in counts)
    if missing and mode == "hard":
        raise ContextError(f"Required context is missing from the step's inputs: {missing}.")
    if missing and not any(r.type in counts for r in requirements):
        raise ContextError(f"At least one of these is required, but the step's inputs have none: {missing}.")
    for requirement in requirements:
        if requirement.type in counts and (problem := requirement.problem_with(counts[requirement.type])):
            raise ContextError(f"{problem[0].upper()}{problem[1:]}.")
