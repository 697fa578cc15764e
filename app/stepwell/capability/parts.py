"""What a capability may have beyond `execute`: a reading of requests, content for the page, and an approval policy.

A capability has a hook when it defines a method of that name. Inheriting from a part is optional, and lets a type
checker and an editor see the signatures.
"""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Self

from stepwell.capability.caching import cached_by_class
from stepwell.capability.page import Change, Chart, FileQuestion, ListedChannel
from stepwell.people import Role


@dataclass(frozen=True)
class Clarification:
    """A question that `parse` has for the user. The reply picks one of `choices`, and its parameters are run."""

    question: str
    choices: Mapping[str, Any] = field(default_factory=dict)
    """The parameters of each reading, by its plain words. "Yes" picks the first."""
    requests: Sequence[str] = ()
    """Whole requests to offer after those. The one that is picked is planned as if it had been typed."""


@dataclass(frozen=True)
class TypingHelp:
    """What is shown while a request is being typed."""

    reading: str = ""
    """How the text would be read if it were sent now. Empty if it would not be."""
    continuations: Sequence[str] = ()
    """Each is the whole text, carried further."""


class ReadsRequests:
    """How a request becomes the capability's `Parameters`, with a model and without."""

    reads_every_word: ClassVar[bool] = False
    """True if `parse` asks about any word that it cannot place. The embedded planner then leaves the words to it."""

    def parse(self, text: str, previous: Any) -> Any:
        """Read a request with no model. `previous` is the `Parameters` of the last run, or None.

        Return the `Parameters`, or a question (text or a `Clarification`), or None if the request is for another.
        """
        return None

    def mentions(self, text: str) -> Sequence[Any]:
        """The parts of a request that this capability can take."""
        return ()

    def guidance(self, text: str) -> Iterable[Any]:
        """What a model must know to fill the `Parameters`: texts or plain JSON, the most needed first."""
        return ()

    def review(self, text: str, proposed: Any, previous: Any) -> str | None:
        """What is wrong with the `Parameters` that a model proposes, or None."""
        return None

    def means_the_same(self, one: Any, other: Any) -> bool:
        """Whether two `Parameters` ask for the same, however they are written."""
        return bool(one == other)

    def in_words(self, parameters: Any) -> str:
        """What some `Parameters` ask for, in plain words. It names a reading that is offered or explained."""
        return ""


class ShowsOnPage:
    """What the capability adds to the web page and the chat. No method may change anything, and each may be `async`."""

    def tab_completions(self, start: str) -> Iterable[str]:
        """The names that the Tab key offers for the start of a word. `self.settings` is there, but no thread."""
        return ()

    def typing_help(self, text: str) -> TypingHelp | Awaitable[TypingHelp | None] | None:
        """Help with an unfinished request, or None if it is for another. `self.context` is the thread's."""
        return None

    def page_suggestions(self) -> Iterable[str] | Awaitable[Iterable[str]]:
        """Requests that work on the project's data, for an empty thread."""
        return ()

    def page_overview(self) -> object:
        """For an empty thread: a `Result` that says what data there is and how it stands, or None."""
        return None

    def page_data(self, search: str) -> Sequence[object] | Awaitable[Sequence[object]]:
        """Sections of the Data screen, each a `Result`, or in the form of a context's summary."""
        return ()

    def page_questions(self) -> Sequence[FileQuestion] | Awaitable[Sequence[FileQuestion]]:
        """What the user can say about the upload that is `self.settings.data`."""
        return ()

    def page_replies(self, replies: Mapping[str, str]) -> str | Awaitable[str]:
        """Given replies by the questions' keys: the text to keep in the file `.settings` beside the upload."""
        return ""

    def page_charts(
        self, made: datetime, window: tuple[float, float] | None
    ) -> Sequence[Chart] | Awaitable[Sequence[Chart]]:
        """Charts of a step that ran at `made`, from its parameters. A `window` is the stretch of time zoomed in on."""
        return ()

    def page_channels(self, search: str) -> Sequence[ListedChannel] | Awaitable[Sequence[ListedChannel]]:
        """The channels that `page_channel` can draw, for the Data screen and for adding to a plot."""
        return ()

    def page_channel(self, name: str, window: tuple[float, float] | None) -> Chart | Awaitable[Chart | None] | None:
        """A channel over a stretch of time, or with no `window` up to its latest value. None if it is another's."""
        return None

    def page_changes(self) -> Sequence[Change] | Awaitable[Sequence[Change]]:
        """For a step that waits for approval: each value that it would change, as it is now and as it would be."""
        return ()


@dataclass(frozen=True)
class ApprovalPolicy:
    """Who may approve a capability, and for how long. A capability sets these as attributes of its class."""

    approver_role: Role = "approver"
    """The least role that may approve it."""
    requires_second_person: bool = False
    """Whoever asked cannot approve."""
    approval_timeout: float | None = None
    """The seconds within which it must be approved and begun. By default STEPWELL_APPROVAL_TIMEOUT."""

    @classmethod
    def of(cls, declared: object) -> Self:
        return cls(**{name: getattr(declared, name) for name in cls.__annotations__ if hasattr(declared, name)})


ANY_APPROVER = ApprovalPolicy()
_HOOKS: dict[str, Callable[..., Any]] = {
    name: method for part in (ReadsRequests, ShowsOnPage) for name, method in vars(part).items() if callable(method)
}


@cached_by_class
def has_hook(cls: type | None, name: str) -> bool:
    """A method that cannot take the hook's arguments is the class's own, and only happens to have that name."""
    if not callable(method := getattr(cls, name, None)) or method is _HOOKS[name]:
        return False
    count = len(inspect.signature(_HOOKS[name]).parameters) - (not takes_self(inspect.getattr_static(cls, name)))
    try:
        inspect.signature(method).bind(*range(count))
    except TypeError:
        return False
    return True


def takes_self(declared: object) -> bool:
    """False for a static method, and for a plain function that a class body only holds."""
    code = inspect.unwrap(declared).__code__ if inspect.isfunction(declared) else None
    return code is not None and code.co_varnames[: min(code.co_argcount, 1)] == ("self",)
