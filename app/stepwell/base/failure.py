"""How a capability says what should follow its errors."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, PositiveInt


class ErrorSeverity(Enum):
    RETRIABLE = "retriable"
    """Run the step again, after a pause."""
    REPLANNING = "replanning"
    """Plan again, keeping finished steps."""
    RECLASSIFICATION = "reclassification"
    """Choose capabilities again, then plan again."""
    CRITICAL = "critical"
    """Fail this step, and skip what depends on it."""
    FATAL = "fatal"
    """Fail this step, and start no other."""


@dataclass(frozen=True)
class ErrorClassification:
    severity: ErrorSeverity
    user_message: str | None = None
    metadata: dict[str, Any] | None = None


class RetryPolicy(BaseModel):
    model_config = ConfigDict(extra="forbid")

    max_attempts: PositiveInt = 3
    delay_seconds: NonNegativeFloat = 0.5
    backoff_factor: PositiveFloat = 1.5

    def pause_after(self, attempt: int) -> float:
        return self.delay_seconds * self.backoff_factor ** (attempt - 1)
