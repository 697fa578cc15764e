"""Spreads out turns that arrive together.

Started at once, they would move in step: all compete for the processor, then all wait for the model while it idles.
Started one after another, the first are waiting for the model while the later ones compute.
"""

import asyncio
import time

_LOOK_SECONDS = 0.002
_IDLE_SHARE = 0.5
_HEAD_START = 0.03
"""Seconds of processor time: about what a turn needs to reach its first model call."""


class Pacer:
    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._last_start = -_HEAD_START

    async def wait(self) -> None:
        """Return, in order of arrival, once the turn before has had its head start or the process is idle."""
        async with self._queue:
            while (before := time.process_time()) < self._last_start + _HEAD_START:
                await asyncio.sleep(_LOOK_SECONDS)
                if time.process_time() - before < _LOOK_SECONDS * _IDLE_SHARE:
                    break
            self._last_start = time.process_time()
