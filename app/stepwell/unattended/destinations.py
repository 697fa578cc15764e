"""Where messages go. An address is read here and handed to Apprise, and goes nowhere else."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from stepwell.errors import ConfigurationError, did_you_mean
from stepwell.settings import Settings, environment_of

APPROVERS = "approvers"
"""The destination that is told whenever something waits for approval."""
_PREFIX = "STEPWELL_NOTIFY_"
_SENDING_SECONDS = 60
_ACTS_IN_CHAT = re.compile(r"(?<!\w)@(?=\S)|@(?=everyone|here)|<(?=!)|\](?=\()")
"""The start of a mention, or the middle of a link that hides its address. A space of no width makes it text."""
Attachment = tuple[str, str, bytes]
"""A name, a media type and the data."""


@dataclass(frozen=True)
class Letter:
    """A message as it is sent."""

    subject: str
    text: str
    level: str = "info"
    files: Sequence[Attachment] = ()


def _addresses(settings: Settings) -> dict[str, str]:
    known = environment_of(settings.project)
    return {name[len(_PREFIX) :].lower(): url for name, url in known.items() if name.upper().startswith(_PREFIX)}


def destination_names(settings: Settings) -> list[str]:
    return sorted(_addresses(settings))


def checked_destinations(names: Iterable[str], settings: Settings) -> list[str]:
    """In small letters. Raises ConfigurationError unless each is defined, and has an address that Apprise takes."""
    wanted = list(dict.fromkeys(name.strip().lower().replace("-", "_") for name in names))
    for name in wanted:
        with _unlogged():
            _service(name, settings)
    return wanted


@contextmanager
def _unlogged() -> Iterator[None]:
    """These libraries' lines quote addresses."""

    def nothing(record: logging.LogRecord) -> bool:
        return False

    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("apprise", "urllib3.connectionpool", "urllib3.connection")):
            logger.addFilter(nothing)
            stack.callback(logger.removeFilter, nothing)
        yield


def _service(name: str, settings: Settings) -> Any:
    addresses = _addresses(settings)
    if name not in addresses:
        known = f" There are: {', '.join(sorted(addresses))}." if addresses else ""
        if not re.fullmatch(r"\w{1,64}", name):  # it may be an address with a password, so it is not repeated
            raise ConfigurationError(f"Give a destination's name. An admin defines one as {_PREFIX}NAME=URL.{known}")
        raise ConfigurationError(
            f"There is no destination `{name}`.{did_you_mean(name, addresses) or known} "
            f"An admin defines it as {_PREFIX}{name.upper()}=URL."
        )
    from apprise import Apprise, AppriseAsset

    service = Apprise(asset=AppriseAsset(app_id="Stepwell", app_desc="Stepwell", app_url="", image_url_mask=""))
    if not service.add(addresses[name]):
        raise ConfigurationError(
            f"{_PREFIX}{name.upper()} is not a URL that Apprise takes, such as mailto://… or, for a webhook, json://…"
        )
    return service


@_unlogged()
def send(name: str, letter: Letter, settings: Settings) -> str:
    """Why it was not delivered; empty if it was."""
    from apprise.attachment.memory import AttachMemory

    try:
        service = _service(name, settings)
    except ConfigurationError as error:
        return str(error)
    files = [AttachMemory(content=data, name=file, mimetype=kind) for file, kind, data in letter.files]  # type: ignore[no-untyped-call]
    subject = " ".join(letter.subject.split())[:200]
    subject, text = (_ACTS_IN_CHAT.sub("\\g<0>\u200b", one) for one in (subject, letter.text))
    if any(one.resolve_format("text") == "markdown" for one in service):  # Apprise escapes a body, but no title
        subject, text = "", f"{subject}\n\n{text}"
    if service.notify(text, subject, letter.level, "text", attach=files or None, timeout=_SENDING_SECONDS):
        return ""
    return f"`{name}` could not be reached, or refused the message."
