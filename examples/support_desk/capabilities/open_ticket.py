"""Escalation is a plain capability: it needs no model, and its ticket is typed context."""

from typing import Any, ClassVar

from stepwell import BaseCapability, CapabilityContext, capability_node


class Ticket(CapabilityContext):
    CONTEXT_TYPE: ClassVar[str] = "TICKET"

    number: str
    account: str | None
    requests: list[str]

    def get_summary(self) -> dict[str, Any]:
        return {"answer": f"Ticket {self.number} is open for a person to take over."}


@capability_node
class OpenTicket(BaseCapability):
    name = "open_ticket"
    description = "Pass the conversation to a person"
    provides = ["TICKET"]

    async def execute(self) -> dict[str, Any]:
        self.context_variables["failed_fixes"] = 0
        said = [message.text or "" for message in self.dialog.requests.values()]
        ticket = Ticket(number=self.idempotency_key[:6], account=self.context_variables["account"], requests=said[-3:])
        return self.store_output_context(ticket)
