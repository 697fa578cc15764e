"""Questions about files that can be read in several ways, and the answers, which are kept outside the data folder."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from stepwell.settings import is_upload
from stepwell.storage.files import write_whole
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.cache import digest, stamp
from stepwell.timeseries.sources.files.options import FileOptions, setting

Settings = dict[str, Any]
ON_THE_PAGE = "Say so under “Correct how it is read”."
# Answers about these add up.
_LISTS = ("sentinels", "real", "good_flags", "bad_flags", "counters", "angles", "differences", "plain")
_unasked: ContextVar[tuple[str, ...]] = ContextVar("unasked", default=())
_trial: ContextVar[tuple[tuple["Doubted", Settings], ...]] = ContextVar("trial", default=())


@dataclass(frozen=True)
class Doubt:
    topic: str
    question: str
    choices: Mapping[str, Settings]
    """For each reply, the file options that it stands for."""


@dataclass(frozen=True)
class Doubted:
    """The file, or the files of one recording, that a question is about."""

    folder: Path
    pattern: str
    """The file's name, or a pattern for all of them, as `channels.toml` takes it."""

    def answers(self) -> Settings:
        """The file options that the user's replies stand for."""
        try:
            known = dict(json.loads(self._file.read_text(encoding="utf-8")))
        except (OSError, ValueError):
            known = {}
        for subject, settings in _trial.get():
            known = merged(known, settings) if subject == self else known
        return known

    def with_answers(self, options: FileOptions) -> FileOptions:
        """What `channels.toml` says comes first."""
        answers = self.answers()
        return FileOptions(**merged(answers, options.model_dump(exclude_unset=True))) if answers else options

    def remember(self, settings: Settings) -> None:
        from filelock import FileLock

        answers_folder().mkdir(parents=True, exist_ok=True)
        with FileLock(answers_folder().with_suffix(".lock")):
            write_whole(self._file, json.dumps(merged(self.answers(), settings)).encode())

    def offers(self) -> list[str]:
        """The note on the replies that are in use, if any are."""
        lines = "` and `".join(setting(name, value) for name, value in self.answers().items())
        hint = f" To have it so for everyone, or to change it: {self.hint(lines)}"
        return [f"{self.pattern} is read as you said.{hint * self.is_shared}"] * bool(lines)

    def hint(self, *settings: str) -> str:
        """The sentence that tells where one of these settings goes."""
        choices, files = " or ".join(f"`{one}`" for one in settings), json.dumps(self.pattern, ensure_ascii=False)
        return f"Set {choices} under [files.{files}] in channels.toml." if self.is_shared else ON_THE_PAGE

    @property
    def is_shared(self) -> bool:
        """False for an upload, which has no `channels.toml`."""
        return not is_upload(self.folder / self.pattern)

    @property
    def _file(self) -> Path:
        return answers_folder() / f"{digest(str(self.folder), self.pattern)}.json"


class AmbiguousFile(RecordingError):
    """A file that can be read in several ways. The message is a question."""

    def __init__(self, subject: Doubted, doubt: Doubt) -> None:
        lines = [setting(name, value) for one in doubt.choices.values() for name, value in list(one.items())[:1]]
        hint = f" {subject.hint(*lines[:4])}" * subject.is_shared
        super().__init__(f"{subject.pattern}: {doubt.question}{hint}")
        self.subject, self.doubt = subject, doubt

    @property
    def question(self) -> str:
        """For a user who can reply."""
        return f"{self.subject.pattern}: {self.doubt.question}"


def answers_folder() -> Path:
    return user_data_path("stepwell") / "file-answers"


def answers_version() -> str:
    return f"{stamp(answers_folder())}{_trial.get()}"


def merged(earlier: Settings, later: Settings) -> Settings:
    lists = {name: list(dict.fromkeys([*earlier.get(name, ()), *later[name]])) for name in _LISTS if name in later}
    return earlier | later | lists


@contextmanager
def on_trial(answers: Sequence[tuple[Doubted, Settings]]) -> Iterator[None]:
    """Read files as if these replies had been remembered."""
    token = _trial.set(tuple(answers))
    try:
        yield
    finally:
        _trial.reset(token)


def ask(subject: Doubted, doubt: Doubt) -> None:
    """Raises AmbiguousFile, unless that is put off by `unasked`."""
    if not {doubt.topic, "any"} & set(_unasked.get()):
        raise AmbiguousFile(subject, doubt)


@contextmanager
def unasked(topic: str = "any") -> Iterator[None]:
    """Read on with a first guess. It is for work whose figures are no answer, such as reading a request."""
    token = _unasked.set((*_unasked.get(), topic))
    try:
        yield
    finally:
        _unasked.reset(token)
