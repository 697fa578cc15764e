"""The part of an assistant that approves and rejects, and reads the audit trail."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from langchain_core.runnables import RunnableConfig

from stepwell.assistant.inspecting import ThreadInspector
from stepwell.context.events import Event, NoticeEvent, Turn
from stepwell.context.plain import checked_text
from stepwell.errors import ApprovalError, ConfigurationError
from stepwell.storage.access import UnknownThread
from stepwell.storage.audit import AuditEntry, read_audit
from stepwell.turn.answers.approvals import decisions_text
from stepwell.turn.execution.decisions import LONGEST_REASON, Digests, Verdict
from stepwell.turn.execution.services import Run

Listener = Callable[[Event], None]


class Decider(ThreadInspector, ABC):
    @abstractmethod
    async def _refresh(self, on_event: Listener | None) -> None:
        """Take in what has changed in the project, before a turn goes on."""

    async def approve(
        self,
        thread: str,
        step: str | None = None,
        *,
        expect: Digests = None,
        reason: str = "",
        config: RunnableConfig | None = None,
        on_event: Listener | None = None,
    ) -> Turn:
        """Approve all that waits, or one `step`, or only what has the digest `expect`. Else raises ApprovalError.

        The decision is stored at once. The call returns when the turn has gone as far as it can.
        """
        return await self._decide(thread, Verdict(True, step, expect, reason), config, on_event)

    async def reject(
        self,
        thread: str,
        step: str | None = None,
        *,
        expect: Digests = None,
        reason: str = "",
        config: RunnableConfig | None = None,
        on_event: Listener | None = None,
    ) -> Turn:
        return await self._decide(thread, Verdict(False, step, expect, reason), config, on_event)

    async def _decide(
        self, thread: str, verdict: Verdict, config: RunnableConfig | None, on_event: Listener | None
    ) -> Turn:
        if len(checked_text(verdict.reason, "the reason")) > LONGEST_REASON:
            raise ConfigurationError(f"The reason is over the limit of {LONGEST_REASON:,} characters.")
        await self._refresh(on_event)
        try:
            await self.threads.info(thread)
            progress, was_in_time = await self._driver.decide(thread, verdict)
        except (UnknownThread, ApprovalError) as error:
            await self._explain_if_late(thread, verdict, error)
            raise
        tell = self._teller(thread, on_event, "The decision is stored. Waiting for the turn's other steps.")
        if self._driver.is_running(thread):
            tell()
        async with self._driver.database.lock(thread, tell):
            turn = await self._driver.go_on(thread, progress, config, on_event)
        if verdict.approved and not was_in_time:
            raise ApprovalError("Its time for approval had run out, so it was not run. Ask for it again.")
        opposite = "rejected" if verdict.approved else "approved"
        decided = await self.threads.decisions(thread) if len(verdict.digests or ()) > 1 else []
        if late := [e for e in decided if (e.turn, e.decision) == (progress.number, opposite) and verdict.is_about(e)]:
            raise ApprovalError(f"{decisions_text(late, self.settings.tz)} Your decision on the rest is stored.")
        return turn

    async def _explain_if_late(self, thread: str, verdict: Verdict, error: Exception) -> None:
        """Raise with who decided first, and what came of it, if that is why nothing waits."""
        entries = [entry for entry in await self.threads.decisions(thread) if verdict.is_about(entry)]
        if entries:
            earlier = decisions_text([one for one in entries if one.turn == entries[-1].turn], self.settings.tz)
            if entries[-1].turn < (await self._driver.looked_at(thread)).progress.number:
                earlier = f"In an earlier turn: {earlier}"
            cause = error if isinstance(error, ApprovalError) else "Nothing is waiting, so nothing was decided."
            raise ApprovalError(f"{earlier} {cause}") from None
        if not await self.pending(thread):
            self.user.demand_role("approver", "Deciding")

    async def audit(self, limit: int | None = None) -> list[AuditEntry]:
        """The last `limit` decisions, by default all, oldest first."""
        self.user.demand_role("approver", "Reading the audit trail")
        return await self._driver.database.run(lambda transaction: read_audit(transaction, limit))

    def _teller(self, thread: str, on_event: Listener | None, text: str) -> Callable[[], None]:
        return lambda: Run(self._driver.services, thread, self._driver.journal(thread), on_event).emit(
            NoticeEvent(text=text)
        )
