"""Claude's conversations.json."""

from typing import Any

from memstream.imports.exports import ExportedConversation, ExportedMessage
from memstream.memory.input.fields import Id
from memstream.memory.wire import Frozen, validate


class _Conversation(Frozen):
    uuid: Id
    name: str | None = None
    created_at: Any = None
    updated_at: Any = None
    chat_messages: list[Any]


class _Block(Frozen):
    type: str = "text"
    text: str | None = None


class _Message(Frozen):
    uuid: Id
    sender: str
    text: str | None = None
    content: list[_Block] | None = None
    created_at: Any = None
    updated_at: Any = None


def conversation(fields: Any) -> ExportedConversation:
    chat = validate(_Conversation, fields)
    messages = enumerate(chat.chat_messages, start=1)
    return ExportedConversation(
        "claude", chat.uuid, chat.name, chat.created_at, messages, _read_message, chat.updated_at
    )


def _read_message(fields: Any) -> ExportedMessage:
    """Prefers the content blocks, because `text` also holds the model's thinking and placeholders for tool calls."""
    message = validate(_Message, fields)
    blocks = [block.text for block in message.content or [] if block.type == "text" and block.text]
    text = "\n".join(blocks) if message.content else message.text or ""
    return ExportedMessage(message.uuid, message.sender, text, message.created_at, message.updated_at)
