from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Turn(_message.Message):
    __slots__ = ("user_id", "content", "event_id", "session_id", "role", "name", "speaker_id", "timestamp", "agent_id", "metadata", "infer")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    EVENT_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_ID_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    AGENT_ID_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    INFER_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    content: str
    event_id: str
    session_id: str
    role: str
    name: str
    speaker_id: str
    timestamp: str
    agent_id: str
    metadata: _struct_pb2.Struct
    infer: bool
    def __init__(self, user_id: _Optional[str] = ..., content: _Optional[str] = ..., event_id: _Optional[str] = ..., session_id: _Optional[str] = ..., role: _Optional[str] = ..., name: _Optional[str] = ..., speaker_id: _Optional[str] = ..., timestamp: _Optional[str] = ..., agent_id: _Optional[str] = ..., metadata: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., infer: _Optional[bool] = ...) -> None: ...

class PublishTurnsRequest(_message.Message):
    __slots__ = ("turns", "wait", "timeout")
    TURNS_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    turns: _containers.RepeatedCompositeFieldContainer[Turn]
    wait: str
    timeout: float
    def __init__(self, turns: _Optional[_Iterable[_Union[Turn, _Mapping]]] = ..., wait: _Optional[str] = ..., timeout: _Optional[float] = ...) -> None: ...

class PublishTurnsResponse(_message.Message):
    __slots__ = ("event_ids", "failed", "reached")
    class Failure(_message.Message):
        __slots__ = ("user_id", "event_id", "reason")
        USER_ID_FIELD_NUMBER: _ClassVar[int]
        EVENT_ID_FIELD_NUMBER: _ClassVar[int]
        REASON_FIELD_NUMBER: _ClassVar[int]
        user_id: str
        event_id: str
        reason: str
        def __init__(self, user_id: _Optional[str] = ..., event_id: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...
    EVENT_IDS_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    REACHED_FIELD_NUMBER: _ClassVar[int]
    event_ids: _containers.RepeatedScalarFieldContainer[str]
    failed: _containers.RepeatedCompositeFieldContainer[PublishTurnsResponse.Failure]
    reached: bool
    def __init__(self, event_ids: _Optional[_Iterable[str]] = ..., failed: _Optional[_Iterable[_Union[PublishTurnsResponse.Failure, _Mapping]]] = ..., reached: _Optional[bool] = ...) -> None: ...

class GetTurnStatusRequest(_message.Message):
    __slots__ = ("user_id", "event_id")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    EVENT_ID_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    event_id: str
    def __init__(self, user_id: _Optional[str] = ..., event_id: _Optional[str] = ...) -> None: ...

class TurnStatus(_message.Message):
    __slots__ = ("state", "reason")
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    state: str
    reason: str
    def __init__(self, state: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ("user_id", "query", "limit", "kinds", "types", "session_id", "agent_id", "metadata", "as_of", "known_at", "now", "wait_for", "explain")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    AGENT_ID_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    AS_OF_FIELD_NUMBER: _ClassVar[int]
    KNOWN_AT_FIELD_NUMBER: _ClassVar[int]
    NOW_FIELD_NUMBER: _ClassVar[int]
    WAIT_FOR_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    query: str
    limit: int
    kinds: _containers.RepeatedScalarFieldContainer[str]
    types: _containers.RepeatedScalarFieldContainer[str]
    session_id: str
    agent_id: str
    metadata: _struct_pb2.Struct
    as_of: str
    known_at: str
    now: str
    wait_for: _containers.RepeatedScalarFieldContainer[str]
    explain: bool
    def __init__(self, user_id: _Optional[str] = ..., query: _Optional[str] = ..., limit: _Optional[int] = ..., kinds: _Optional[_Iterable[str]] = ..., types: _Optional[_Iterable[str]] = ..., session_id: _Optional[str] = ..., agent_id: _Optional[str] = ..., metadata: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., as_of: _Optional[str] = ..., known_at: _Optional[str] = ..., now: _Optional[str] = ..., wait_for: _Optional[_Iterable[str]] = ..., explain: _Optional[bool] = ...) -> None: ...

class SearchResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[Item]
    def __init__(self, results: _Optional[_Iterable[_Union[Item, _Mapping]]] = ...) -> None: ...

class GetContextRequest(_message.Message):
    __slots__ = ("user_id", "query", "limit", "kinds", "types", "session_id", "agent_id", "metadata", "as_of", "known_at", "now", "wait_for", "explain", "max_tokens")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    AGENT_ID_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    AS_OF_FIELD_NUMBER: _ClassVar[int]
    KNOWN_AT_FIELD_NUMBER: _ClassVar[int]
    NOW_FIELD_NUMBER: _ClassVar[int]
    WAIT_FOR_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    MAX_TOKENS_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    query: str
    limit: int
    kinds: _containers.RepeatedScalarFieldContainer[str]
    types: _containers.RepeatedScalarFieldContainer[str]
    session_id: str
    agent_id: str
    metadata: _struct_pb2.Struct
    as_of: str
    known_at: str
    now: str
    wait_for: _containers.RepeatedScalarFieldContainer[str]
    explain: bool
    max_tokens: int
    def __init__(self, user_id: _Optional[str] = ..., query: _Optional[str] = ..., limit: _Optional[int] = ..., kinds: _Optional[_Iterable[str]] = ..., types: _Optional[_Iterable[str]] = ..., session_id: _Optional[str] = ..., agent_id: _Optional[str] = ..., metadata: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., as_of: _Optional[str] = ..., known_at: _Optional[str] = ..., now: _Optional[str] = ..., wait_for: _Optional[_Iterable[str]] = ..., explain: _Optional[bool] = ..., max_tokens: _Optional[int] = ...) -> None: ...

class Context(_message.Message):
    __slots__ = ("text", "tokens", "items")
    class Citation(_message.Message):
        __slots__ = ("id", "kind", "sources", "explain")
        class ExplainEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: float
            def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
        ID_FIELD_NUMBER: _ClassVar[int]
        KIND_FIELD_NUMBER: _ClassVar[int]
        SOURCES_FIELD_NUMBER: _ClassVar[int]
        EXPLAIN_FIELD_NUMBER: _ClassVar[int]
        id: str
        kind: str
        sources: _containers.RepeatedScalarFieldContainer[str]
        explain: _containers.ScalarMap[str, float]
        def __init__(self, id: _Optional[str] = ..., kind: _Optional[str] = ..., sources: _Optional[_Iterable[str]] = ..., explain: _Optional[_Mapping[str, float]] = ...) -> None: ...
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    text: str
    tokens: int
    items: _containers.RepeatedCompositeFieldContainer[Context.Citation]
    def __init__(self, text: _Optional[str] = ..., tokens: _Optional[int] = ..., items: _Optional[_Iterable[_Union[Context.Citation, _Mapping]]] = ...) -> None: ...

class ListMemoriesRequest(_message.Message):
    __slots__ = ("user_id", "limit", "cursor")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    limit: int
    cursor: str
    def __init__(self, user_id: _Optional[str] = ..., limit: _Optional[int] = ..., cursor: _Optional[str] = ...) -> None: ...

class ListMemoriesResponse(_message.Message):
    __slots__ = ("memories", "next_cursor")
    MEMORIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_CURSOR_FIELD_NUMBER: _ClassVar[int]
    memories: _containers.RepeatedCompositeFieldContainer[Item]
    next_cursor: str
    def __init__(self, memories: _Optional[_Iterable[_Union[Item, _Mapping]]] = ..., next_cursor: _Optional[str] = ...) -> None: ...

class AddMemoryRequest(_message.Message):
    __slots__ = ("user_id", "text", "type", "expires_at", "metadata")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    text: str
    type: str
    expires_at: str
    metadata: _struct_pb2.Struct
    def __init__(self, user_id: _Optional[str] = ..., text: _Optional[str] = ..., type: _Optional[str] = ..., expires_at: _Optional[str] = ..., metadata: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ...) -> None: ...

class MemoryRequest(_message.Message):
    __slots__ = ("user_id", "id")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    id: str
    def __init__(self, user_id: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class History(_message.Message):
    __slots__ = ("versions",)
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    versions: _containers.RepeatedCompositeFieldContainer[Item]
    def __init__(self, versions: _Optional[_Iterable[_Union[Item, _Mapping]]] = ...) -> None: ...

class Item(_message.Message):
    __slots__ = ("id", "kind", "text", "sources", "version", "timestamp", "recorded_at", "session_id", "agent_id", "name", "speaker_id", "metadata", "role", "type", "subject", "importance", "confidence", "date", "valid_from", "valid_to", "expires_at", "confirmed", "op", "current", "actor", "model", "score", "outdated", "passage", "explain")
    class ExplainEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    RECORDED_AT_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    AGENT_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_ID_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    IMPORTANCE_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    DATE_FIELD_NUMBER: _ClassVar[int]
    VALID_FROM_FIELD_NUMBER: _ClassVar[int]
    VALID_TO_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    CONFIRMED_FIELD_NUMBER: _ClassVar[int]
    OP_FIELD_NUMBER: _ClassVar[int]
    CURRENT_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    OUTDATED_FIELD_NUMBER: _ClassVar[int]
    PASSAGE_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    id: str
    kind: str
    text: str
    sources: _containers.RepeatedScalarFieldContainer[str]
    version: int
    timestamp: str
    recorded_at: str
    session_id: str
    agent_id: str
    name: str
    speaker_id: str
    metadata: _struct_pb2.Struct
    role: str
    type: str
    subject: str
    importance: float
    confidence: float
    date: str
    valid_from: str
    valid_to: str
    expires_at: str
    confirmed: bool
    op: str
    current: bool
    actor: str
    model: str
    score: float
    outdated: bool
    passage: str
    explain: _containers.ScalarMap[str, float]
    def __init__(self, id: _Optional[str] = ..., kind: _Optional[str] = ..., text: _Optional[str] = ..., sources: _Optional[_Iterable[str]] = ..., version: _Optional[int] = ..., timestamp: _Optional[str] = ..., recorded_at: _Optional[str] = ..., session_id: _Optional[str] = ..., agent_id: _Optional[str] = ..., name: _Optional[str] = ..., speaker_id: _Optional[str] = ..., metadata: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., role: _Optional[str] = ..., type: _Optional[str] = ..., subject: _Optional[str] = ..., importance: _Optional[float] = ..., confidence: _Optional[float] = ..., date: _Optional[str] = ..., valid_from: _Optional[str] = ..., valid_to: _Optional[str] = ..., expires_at: _Optional[str] = ..., confirmed: _Optional[bool] = ..., op: _Optional[str] = ..., current: _Optional[bool] = ..., actor: _Optional[str] = ..., model: _Optional[str] = ..., score: _Optional[float] = ..., outdated: _Optional[bool] = ..., passage: _Optional[str] = ..., explain: _Optional[_Mapping[str, float]] = ...) -> None: ...
