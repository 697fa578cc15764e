"""What a model's reply says, and how it ended."""

import re

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.tool import tool_call

from stepwell.errors import ModelError

THINKING_OPENERS = ("<think>", "<thinking>", "<reasoning>")
_THINKING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(?:</\1>\s*|\Z)", re.DOTALL)
_ENDING_FIELDS = ("normalized_finish_reason", "finish_reason", "done_reason")
_CUT_OFF = frozenset({"length", "model_length", "context_exceeded"})
_UNFINISHED = frozenset({"incomplete", "failed", "cancelled", "error", "abort", "insufficient_system_resource"})


class CutOff(ModelError):
    """The reply stopped at the token limit."""

    def __init__(self) -> None:
        super().__init__(
            "The model's reply was cut off at its token limit (STEPWELL_MAX_REPLY_TOKENS, or the server's own)."
        )


def without_thinking(text: str) -> str:
    return _THINKING.sub("", text)


def endings_of(message: BaseMessage) -> set[str]:
    """Why the reply ended, in LangChain's word and in the server's own. Empty in the middle of a stream."""
    return {str(ending).lower() for field in _ENDING_FIELDS if (ending := message.response_metadata.get(field))}


def refusal_in(message: BaseMessage) -> str:
    """The words with which the model declined, if any."""
    blocks = [] if isinstance(message.content, str) else [one for one in message.content if isinstance(one, dict)]
    return message.additional_kwargs.get("refusal") or "".join(block.get("refusal") or "" for block in blocks)


def check_ending(endings: set[str], refusal: str) -> None:
    """Raise ModelError unless the model finished what it had to say."""
    if refusal or "refusal" in endings:
        raise ModelError(f"The model refused: {refusal or 'it gave no reason.'}")
    if "content_filter" in endings:
        raise ModelError("The model refused: its content filter stopped the reply.")
    if endings & _CUT_OFF:
        raise CutOff
    if "malformed_function_call" in endings:
        raise ModelError("The model wrote a tool call that its server could not read.")
    if unfinished := endings & _UNFINISHED:
        raise ModelError(f"The model's reply is incomplete: its server ended it as `{min(unfinished)}`.")


def replayable(reply: AIMessage) -> AIMessage:
    """The reply as it can be sent back. Servers refuse a history in which a call's arguments are not JSON."""
    if not reply.invalid_tool_calls:
        return reply
    emptied = [tool_call(name=call["name"] or "", args={}, id=call["id"]) for call in reply.invalid_tool_calls]
    content, ids = reply.content, {call["id"] for call in emptied}
    if isinstance(content, list):  # the Responses API has each call in the content too
        content = [
            block | {"arguments": "{}"} if isinstance(block, dict) and block.get("call_id", "") in ids else block
            for block in content
        ]
    return reply.model_copy(
        update={"content": content, "tool_calls": [*reply.tool_calls, *emptied], "invalid_tool_calls": []}
    )
