"""Weaviate's gRPC messages by name. The client picks their modules at run time, so those cannot be imported from."""

from typing import TypeAlias

from weaviate.proto.v1 import base_pb2, base_search_pb2, batch_delete_pb2, batch_pb2, search_get_pb2, weaviate_pb2_grpc

ONE = base_pb2.CONSISTENCY_LEVEL_ONE
QUORUM = base_pb2.CONSISTENCY_LEVEL_QUORUM
ALL = base_pb2.CONSISTENCY_LEVEL_ALL

Filters: TypeAlias = base_pb2.Filters
FilterTarget: TypeAlias = base_pb2.FilterTarget
TextArray: TypeAlias = base_pb2.TextArray
Vectors: TypeAlias = base_pb2.Vectors
BM25: TypeAlias = base_search_pb2.BM25
NearVector: TypeAlias = base_search_pb2.NearVector
BatchDeleteRequest: TypeAlias = batch_delete_pb2.BatchDeleteRequest
BatchObject: TypeAlias = batch_pb2.BatchObject
BatchObjectsRequest: TypeAlias = batch_pb2.BatchObjectsRequest
MetadataRequest: TypeAlias = search_get_pb2.MetadataRequest
PropertiesRequest: TypeAlias = search_get_pb2.PropertiesRequest
SearchRequest: TypeAlias = search_get_pb2.SearchRequest
SearchResult: TypeAlias = search_get_pb2.SearchResult
SortBy: TypeAlias = search_get_pb2.SortBy
WeaviateStub: TypeAlias = weaviate_pb2_grpc.WeaviateStub
