"""The .proto file. It starts from the last one that was compiled, so that no name, number or type ever changes.

Whatever the table has that the file lacks is added: a method, a message, or a field under the next free number.
"""

import textwrap
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal, get_args, get_origin

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from codegen.models import alternatives, choices_in, is_model, models_in
from memstream.api.grpc.methods import METHODS
from memstream.api.v1 import memstream_pb2

_PACKAGE = ".memstream.v1."
_SCALARS = {str: "string", datetime: "string", Literal: "string", int: "int32", float: "double", bool: "bool"}
_HEAD = """// Memstream's gRPC face. It mirrors the HTTP calls, and shares their limits and defaults.
// Times are ISO 8601 text, because a speaker's offset matters and google.protobuf.Timestamp has none.
// If the service has API keys, send one in the metadata: "authorization: Bearer KEY".
syntax = "proto3";

package memstream.v1;

import "google/protobuf/struct.proto";

option go_package = "memstream/v1;memstreamv1";
option java_multiple_files = true;
"""


def text() -> str:
    file = _File()
    lines = [_HEAD, "service Memstream {"]
    for name, method in METHODS.items():
        request, reply = file.messages_of(name)
        file.extend(request, method.call.request, without=tuple(method.implied))
        file.extend(reply, method.call.reply)
        lines += [*_comment(method.call.summary, "  "), f"  rpc {name}({request}) returns ({reply});"]
    lines.append("}")
    for message in file.descriptor.message_type:
        lines += ["", *file.lines(message, message.name)]
    return "\n".join([*lines, ""])


class _File:
    def __init__(self) -> None:
        self.descriptor = FileDescriptorProto.FromString(memstream_pb2.DESCRIPTOR.serialized_pb)
        self._messages: dict[str, DescriptorProto] = {}
        for message in self.descriptor.message_type:
            self._messages[message.name] = message
            self._messages |= {f"{message.name}.{nested.name}": nested for nested in message.nested_type}
        self._comments: dict[tuple[str, str], str] = {}

    def messages_of(self, name: str) -> tuple[str, str]:
        for method in self.descriptor.service[0].method:
            if method.name == name:
                return method.input_type.removeprefix(_PACKAGE), method.output_type.removeprefix(_PACKAGE)
        return f"{name}Request", f"{name}Response"

    def extend(self, name: str, model: type[BaseModel], without: tuple[str, ...] = ()) -> None:
        """Gives the message of this name, and those inside it, every field of the model."""
        if name not in self._messages:
            self._messages[name] = self.descriptor.message_type.add(name=name)
        message = self._messages[name]
        for key, info in model.model_fields.items():
            if key in without or (name, key) == ("Turn", "tenant"):  # a key gives the tenant
                continue
            field = next((each for each in message.field if each.name == key), None) or _add_field(message, key, info)
            choices = ", ".join(choices_in(info.annotation))
            comment = " ".join(filter(None, [choices and f"One of: {choices}.", info.description]))
            self._comments.setdefault((name, key), comment)
            for inner in models_in(info.annotation):
                self.extend(field.type_name.removeprefix(_PACKAGE), inner)

    def lines(self, message: DescriptorProto, name: str) -> Iterator[str]:
        yield f"message {message.name} {{"
        for nested in (each for each in message.nested_type if not each.options.map_entry):
            yield from (f"  {line}" for line in self.lines(nested, f"{name}.{nested.name}"))
        maps = {each.name: each.field for each in message.nested_type if each.options.map_entry}
        for field in message.field:
            label = "optional " if field.proto3_optional else "repeated " if field.label == Field.LABEL_REPEATED else ""
            entry = maps.get(field.type_name.rpartition(".")[2])
            kind = f"map<{', '.join(map(_type, entry))}>" if entry else label + _type(field)
            yield from _comment(self._comments.get((name, field.name), ""), "  ")
            yield f"  {kind} {field.name} = {field.number};"
        yield "}"


def _add_field(message: DescriptorProto, name: str, info: FieldInfo) -> Field:
    """A scalar is `optional`, so that an empty string, zero and false can be told from leaving it out."""
    field = message.field.add(name=name, number=max((each.number for each in message.field), default=0) + 1)
    type_: Any = alternatives(info.annotation)[0]
    if get_origin(type_) in (list, tuple):
        field.label, type_ = Field.LABEL_REPEATED, alternatives(get_args(type_)[0])[0]
    if is_model(type_) or get_origin(type_) is dict:
        field.type_name = _PACKAGE + type_.__name__ if is_model(type_) else ".google.protobuf.Struct"
    else:
        is_large = type_ is int and any(getattr(limit, "le", 0) >= 2**31 for limit in info.metadata)
        field.type = getattr(Field, f"TYPE_{'int64' if is_large else _SCALARS[get_origin(type_) or type_]}".upper())
        field.proto3_optional = field.label != Field.LABEL_REPEATED
    return field


def _type(field: Field) -> str:
    named = field.type_name.removeprefix(_PACKAGE).lstrip(".")
    return named or Field.Type.Name(field.type).removeprefix("TYPE_").lower()


def _comment(text: str, indent: str) -> list[str]:
    return textwrap.wrap(text, 120, initial_indent=f"{indent}// ", subsequent_indent=f"{indent}// ")
