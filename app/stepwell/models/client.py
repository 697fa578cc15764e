"""One turn's access to the model."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

from stepwell.errors import BudgetError, ModelError, StepwellError, describe
from stepwell.models.meter import Meter
from stepwell.settings import Settings

_THINKING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(?:</\1>\s*|\Z)", re.DOTALL)
_OPENERS = ("<think>", "<thinking>", "<reasoning>")
_ADVICE = {
    401: "Check OPENAI_API_KEY.",
    403: "Check that OPENAI_API_KEY may use this model.",
    404: "Check STEPWELL_MODEL and OPENAI_BASE_URL.",
    429: "The server is limiting requests; try again later.",
}


class CutOff(ModelError):
    """The reply stopped at the token limit."""


class SchemaRefused(ModelError):
    """The server or the model's class does not take `response_format`."""


def without_thinking(text: str) -> str:
    return _THINKING.sub("", text)


class ModelClient:
    def __init__(
        self, model: BaseChatModel, settings: Settings, meter: Meter, config: RunnableConfig | None, deadline: float
    ) -> None:
        """With `config` None, a call takes the configuration of the step that makes it."""
        self.model = model
        self._settings = settings
        self._meter = meter
        self._config = config
        self._deadline = deadline

    async def reply(
        self, messages: Sequence[BaseMessage], tools: Sequence[dict[str, Any]] = (), **options: Any
    ) -> AIMessage:
        """One whole reply. Raises ModelError for a refusal, a cut-off or a failure."""
        config = self._config
        if config is not None and "response_format" in options:
            config = {**config, "tags": [*config.get("tags", ()), "nostream"]}  # a plan is not for a chat window
        async with self._calling():
            model = self.model.bind_tools(tools) if tools else self.model
            reply = await model.ainvoke(list(messages), config, **options)
        _check(reply)
        return reply

    async def write(self, messages: Sequence[BaseMessage], on_text: Callable[[str], None] | None) -> str:
        """A reply for the user, handed to `on_text` piece by piece if that is given."""
        if on_text is None:
            text = without_thinking(str((await self.reply(messages)).text)).strip()
        else:
            text = await self._stream(messages, on_text)
        if not text:
            raise ModelError("The model's reply was empty.")
        return text

    async def _stream(self, messages: Sequence[BaseMessage], on_text: Callable[[str], None]) -> str:
        raw, shown, ending, refusal = "", "", None, ""
        async with self._calling():
            async for chunk in self.model.astream(list(messages), self._config):
                raw += str(chunk.text)
                ending = chunk.response_metadata.get("finish_reason") or ending
                refusal += chunk.additional_kwargs.get("refusal") or ""
                undecided = any(opener.startswith(raw.lstrip()) for opener in _OPENERS)
                if not undecided and len(visible := without_thinking(raw).strip()) > len(shown):
                    on_text(visible[len(shown) :])
                    shown = visible
        _check(AIMessage("", response_metadata={"finish_reason": ending}, additional_kwargs={"refusal": refusal}))
        if ending is None and hasattr(self.model, "openai_api_base"):  # that protocol always says why it ends
            raise ModelError("The model's stream broke off before the reply was complete.")
        return shown

    @asynccontextmanager
    async def _calling(self) -> AsyncIterator[None]:
        self._meter.check_budget()
        left = self._deadline - time.monotonic()
        try:
            async with asyncio.timeout(min(self._settings.model_timeout, left)):
                yield
        except StepwellError:
            raise
        except Exception as error:  # noqa: BLE001 - each provider's client has errors of its own
            if isinstance(error, TimeoutError) and left < self._settings.model_timeout:
                raise out_of_time(self._settings) from None
            raise self._explained(error) from None  # a traceback would show the cause, which may hold the key

    def _explained(self, error: Exception) -> ModelError:
        kind, status = type(error).__name__, getattr(error, "status_code", None)
        detail = self._without_key(describe(error))[:400].rstrip(".")
        if kind == "LengthFinishReasonError":
            if usage := getattr(getattr(error, "completion", None), "usage", None):
                self._meter.add_tokens(usage.prompt_tokens, usage.completion_tokens)
            return CutOff("The model's reply was cut off at its token limit.")
        if "Timeout" in kind:
            limit = self._settings.model_timeout
            return ModelError(f"The model timed out: no complete reply in {limit:g} s (STEPWELL_MODEL_TIMEOUT).")
        if (status in (400, 422) or kind == "TypeError") and re.search("response_format|json_schema", str(error)):
            return SchemaRefused(f"The model does not take a response format. {detail}.")
        if status:
            return ModelError(f"The model's server answered {status}. {detail}. {_ADVICE.get(status, '')}".strip())
        if "Connection" in kind:
            return ModelError(f"The model's server could not be reached. {detail}. Check OPENAI_BASE_URL.")
        return ModelError(f"The model call failed. {detail}.")

    def _without_key(self, text: str) -> str:
        """Servers echo a key that they refuse, and the message is stored with the turn."""
        for secret in (self._settings.openai_api_key, getattr(self.model, "openai_api_key", None)):
            if (
                secret is not None
                and hasattr(secret, "get_secret_value")
                and (key := secret.get_secret_value().strip())
            ):
                text = text.replace(key, "[key]") if len(key) > 3 else text
        return text


def out_of_time(settings: Settings) -> BudgetError:
    return BudgetError(f"The turn reached its time budget of {settings.turn_timeout:g} s (STEPWELL_TURN_TIMEOUT).")


def _check(reply: BaseMessage) -> None:
    ending = reply.response_metadata.get("finish_reason")
    if (refusal := reply.additional_kwargs.get("refusal")) or ending == "content_filter":
        raise ModelError(f"The model refused: {refusal or 'its content filter stopped the reply.'}")
    if ending == "length":
        raise CutOff("The model's reply was cut off at its token limit.")
