"""Open WebUI asks the chat's model for titles, tags, follow-ups and search queries, under the chat's own id.

As turns, these would fill the thread and cancel a waiting approval. No header marks them, but each default prompt is a
lone, unstreamed message with the conversation inside `<chat_history>`.
"""

import json
import re

from stepwell.server.chat_format import ChatRequest

_FIRST_REQUEST = re.compile(r"^USER: *(.+)", re.MULTILINE)
_LONGEST_TITLE = 60


def background_reply(chat: ChatRequest, has_chat_id: bool) -> str | None:
    """What to answer to a background request; None for any other."""
    dialogue = chat.dialogue()
    if chat.stream or len(dialogue) != 1:
        return None
    task, _, rest = dialogue[0].text.partition("<chat_history>")
    history, closed, _ = rest.rpartition("</chat_history>")
    if not closed or not (has_chat_id or task.lstrip().startswith("### Task:")):
        return None
    first = _FIRST_REQUEST.search(history)
    title = first[1].strip()[:_LONGEST_TITLE] if first else "Stepwell"
    # Each task reads its own key and passes over the others.
    return json.dumps({"title": title, "tags": [], "follow_ups": [], "queries": [], "text": ""})
