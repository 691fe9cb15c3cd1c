"""Avro and Protobuf in Confluent's wire format. Their schemas come from the registry, and are kept once fetched."""

import base64
import importlib
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import orjson
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, dual_schema_id_deserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.serde import SchemaId
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from memstream.errors import Misconfigured, Unavailable, Unprocessable
from memstream.settings import Settings

TIMEOUT_SECONDS = 10
_UNKNOWN_SCHEMA = range(40400, 40500)  # the registry's own codes; a bare 404 comes from a wrong URL


class Registry:
    """Its methods block."""

    def __init__(self, settings: Settings) -> None:
        options: dict[str, Any] = {"url": settings.schema_registry, "timeout": TIMEOUT_SECONDS, "max.retries": 0}
        if settings.schema_registry_auth:
            options["basic.auth.user.info"] = settings.schema_registry_auth
        if settings.schema_registry_ca_file:
            options["ssl.ca.location"] = str(settings.schema_registry_ca_file)
        try:
            self._client = SchemaRegistryClient(options)
        except (ValueError, OSError) as error:
            raise Misconfigured(f"--schema-registry and its options: {error}") from None
        self._avro: dict[object, Any] = {}
        self._protobuf: dict[object, FileDescriptor] = {}

    def decode(self, format: str, data: bytes, headers: Mapping[str, bytes], *, is_key: bool) -> Any:
        context = SerializationContext("", MessageField.KEY if is_key else MessageField.VALUE, list(headers.items()))
        id = SchemaId(format.upper())
        try:
            payload = dual_schema_id_deserializer(data, context, id)
            return self._from_avro(id, payload) if format == "avro" else self._from_protobuf(id, payload)
        except (Unavailable, Unprocessable):
            raise
        except Exception as error:  # each library has errors of its own, and their text may quote the record
            raise Unprocessable(f"is not {format} in Confluent's wire format ({type(error).__name__})") from None

    def _from_avro(self, id: SchemaId, payload: io.BytesIO) -> Any:
        import fastavro

        def parsed(schema: Schema, named: dict[str, Any]) -> Any:
            for _, referenced in self._references(schema, None):
                parsed(referenced, named)
            return fastavro.parse_schema(orjson.loads(schema.schema_str or ""), named)

        if (key := id.id or id.guid) not in self._avro:
            self._avro[key] = parsed(self._schema(id, None), {})
        return fastavro.schemaless_reader(payload, self._avro[key], None)

    def _from_protobuf(self, id: SchemaId, payload: io.BytesIO) -> Any:
        if (key := id.id or id.guid) not in self._protobuf:
            self._protobuf[key] = self._added(descriptor_pool.DescriptorPool(), "", self._schema(id, "serialized"))
        first, *nested = id.message_indexes or [0]
        message = list(self._protobuf[key].message_types_by_name.values())[first]
        for index in nested:
            message = message.nested_types[index]
        parsed = message_factory.GetMessageClass(message).FromString(payload.read())
        return json_format.MessageToDict(
            parsed, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
        )

    def _added(self, pool: Any, name: str, schema: Schema) -> FileDescriptor:
        file = FileDescriptorProto.FromString(base64.b64decode(schema.schema_str or ""))
        file.name = name or "the record's.proto"
        referenced = dict(self._references(schema, "serialized"))
        for needed in file.dependency:
            if needed in referenced:
                self._added(pool, needed, referenced[needed])
            else:
                _add_built_in(pool, needed)
        added: FileDescriptor = pool.AddSerializedFile(file.SerializeToString())
        return added

    def _schema(self, id: SchemaId, form: str | None) -> Schema:
        with _registry_errors():
            if id.id is not None:
                return self._client.get_schema(id.id, fmt=form)
            return self._client.get_schema_by_guid(str(id.guid), fmt=form)

    def _references(self, schema: Schema, form: str | None) -> list[tuple[str, Schema]]:
        with _registry_errors():
            return [
                (str(each.name), self._client.get_version(str(each.subject), each.version or 1, True, form).schema)
                for each in schema.references or ()
            ]


def _add_built_in(pool: Any, name: str) -> None:
    """The registry does not hold Google's and Confluent's own files. Their generated modules do."""
    package = "confluent_kafka.schema_registry." if name.startswith("confluent/") else ""
    if not re.fullmatch(r"(?:google|confluent)(?:/\w+)+\.proto", name):
        raise Unprocessable("its schema imports a file that the registry does not refer to")
    module = name.removesuffix(".proto").replace("confluent/type/", "confluent/types/").replace("/", ".")
    file = importlib.import_module(f"{package}{module}_pb2").DESCRIPTOR
    for needed in file.dependencies:
        _add_built_in(pool, needed.name)
    described = FileDescriptorProto.FromString(file.serialized_pb)
    described.name = name
    pool.AddSerializedFile(described.SerializeToString())


@contextmanager
def _registry_errors() -> Iterator[None]:
    try:
        yield
    except SchemaRegistryError as error:
        if error.error_code in _UNKNOWN_SCHEMA:
            raise Unprocessable("names a schema that the registry does not have") from None
        raise Unavailable(f"the Schema Registry answers {error.http_status_code}") from None
    except Exception as error:  # whatever fails here, the record is not at fault
        raise Unavailable(f"the Schema Registry does not answer ({type(error).__name__})") from None
