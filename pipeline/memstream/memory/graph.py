"""The entities and edges that facts state. Pure.

An edge is part of a version of a fact, so it opens, closes and is erased with that version and needs no upkeep.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from memstream.memory.records import FactDraft
from memstream.memory.values import Entity, Relation, Vector, unpack
from memstream.text.statements import NOT, statements
from memstream.text.terms import fold

SAME_ENTITY = 0.90  # the cosine above which two names are one entity, for the default embedder
LINK_COSINE = 0.60  # the cosine above which two facts are linked
MAX_EDGES_WALKED = 100
_MAX_PLAIN_CHARS = 400

# Attribute → its relation, the negated relation if that is worth an edge, and the value's entity type.
_ATTRIBUTES = {
    "home": ("lives_in", None, "place"),
    "employer": ("works_at", None, "organization"),
    "job": ("works_as", None, "other"),
    "allergy": ("allergic_to", None, "other"),
    "likes": ("likes", "dislikes", "other"),
}
SPEAKER = Entity(name="", type="person")


def relations_of(fact: FactDraft) -> tuple[Relation, ...]:
    """The relations that the model gave, or else those that `_ATTRIBUTES` derives from the fact's text."""
    if fact.relations or fact.op == "delete" or fact.subject or fact.role or len(fact.text) > _MAX_PLAIN_CHARS:
        return fact.relations
    found = []
    for said in statements(fact.text):
        affirmed, denied, type_ = _ATTRIBUTES.get(str(said.attribute).partition(":")[0], (None, None, ""))
        if said.named and (relation := denied if str(said.value).startswith(NOT) else affirmed):
            found.append(Relation(subject=SPEAKER, relation=relation, object=Entity(name=said.named, type=type_)))
    return tuple(found)


@dataclass
class Node:
    name: str
    type: str
    is_speaker: bool = False
    vector: Vector | None = None
    names: set[str] = field(default_factory=set)
    edges: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Edge:
    subject: int
    relation: str
    object: int
    memory_id: str
    version: int
    packed: str


class Graph:
    """The entities and edges of every version of the facts.

    An entity is matched only with those of its type or name.
    """

    def __init__(self, facts: Iterable[FactDraft] = ()) -> None:
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []
        self._speakers: dict[str | None, int] = {}
        self._by_name: defaultdict[str, list[int]] = defaultdict(list)
        self._by_type: defaultdict[str, list[int]] = defaultdict(list)
        for fact in facts:
            self.add(fact)

    def add(self, fact: FactDraft) -> None:
        for relation in relations_of(fact):
            ends = [self._node(entity, fact) for entity in (relation.subject, relation.object)]
            for end in set(ends):
                self.nodes[end].edges.append(len(self.edges))
            self.edges.append(Edge(ends[0], relation.relation, ends[1], fact.id, fact.version, relation.packed))

    def named(self, name: str) -> list[int]:
        return self._by_name.get(_key(name), [])

    def mentioned(self, text: str) -> list[int]:
        """The nodes that the text names. Speakers are left out, since nearly every edge touches one."""
        words = _key(text).split()
        phrases = (" ".join(words[start : start + length]) for length in range(1, 5) for start in range(len(words)))
        found = (node for phrase in phrases for node in self._by_name.get(phrase, ()))
        return list(dict.fromkeys(node for node in found if not self.nodes[node].is_speaker))

    def walk(self, start: Iterable[int], hops: int, holds: Callable[[Edge], bool], limit: int) -> dict[int, int]:
        """Edge number → hops from `start`, latest first in a hop. The walk does not pass through speakers."""
        distances: dict[int, int] = {}
        frontier = list(start)
        for hop in range(1, hops + 1):
            reached = sorted({number for node in frontier for number in self.nodes[node].edges}, reverse=True)
            new = [n for n in reached if n not in distances and holds(self.edges[n])][: limit - len(distances)]
            distances |= dict.fromkeys(new, hop)
            ends = (end for number in new for end in (self.edges[number].subject, self.edges[number].object))
            frontier = [end for end in ends if not self.nodes[end].is_speaker]
        return distances

    def shared(self, memory_id: str, holds: Callable[[Edge], bool]) -> dict[str, str]:
        """The ids of the other facts that share an entity with this one, each with that entity's name."""
        own = (edge for edge in self.edges if edge.memory_id == memory_id and holds(edge))
        nodes = (self.nodes[end] for edge in own for end in (edge.subject, edge.object))
        pairs = ((self.edges[number], node) for node in nodes if not node.is_speaker for number in node.edges)
        return {edge.memory_id: node.name for edge, node in pairs if edge.memory_id != memory_id and holds(edge)}

    def _node(self, entity: Entity, fact: FactDraft) -> int:
        if not entity.name:
            if fact.speaker not in self._speakers:
                self._speakers[fact.speaker] = self._new(Node(fact.name or fact.speaker or "user", "person", True))
            number, names = self._speakers[fact.speaker], [fact.name or fact.speaker or "user"]
        else:
            names = [entity.name, *entity.aliases]
            vector = unpack(entity.packed) if entity.packed else None
            known = self._known(entity, {_speaker_key(name, fact) for name in names}, vector)
            number = self._new(Node(entity.name, entity.type, vector=vector)) if known is None else known
            if _is_full_name(_key(entity.name)) and not any(map(_is_full_name, self.nodes[number].names)):
                self.nodes[number].name = entity.name
        for name in names:
            self.nodes[number].names.add(_speaker_key(name, fact))
            if number not in self._by_name[_key(name)]:
                self._by_name[_key(name)].append(number)
        return number

    def _known(self, entity: Entity, names: set[str], vector: Vector | None) -> int | None:
        """The node of an entity: by an unambiguous name or alias, or else, except for people, by embedding."""
        for name in (entity.name, *entity.aliases):
            alike = [number for number in self.named(name) if _can_be(self.nodes[number], entity.type, names)]
            exact = [number for number in alike if self.nodes[number].names == names]
            if len(exact or alike) == 1:
                return (exact or alike)[0]
        if vector is None or entity.type == "person":
            return None
        rivals = ((number, self.nodes[number]) for number in self._by_type[entity.type])
        cosines = {
            number: float(node.vector @ vector)
            for number, node in rivals
            if node.vector is not None and re.findall(r"\d+", node.name) == re.findall(r"\d+", entity.name)
        }
        return max(cosines, key=cosines.__getitem__) if max(cosines.values(), default=0) >= SAME_ENTITY else None

    def _new(self, node: Node) -> int:
        self.nodes.append(node)
        self._by_type[node.type].append(len(self.nodes) - 1)
        return len(self.nodes) - 1


def _can_be(node: Node, type_: str, names: set[str]) -> bool:
    """True if a node may be this entity. Anna Berg is not Anna Lund, nor my sister Anna my colleague Anna."""
    if (node.type != type_ and "other" not in (node.type, type_)) or node.names.isdisjoint(names):
        return False
    for tells_apart in (_is_full_name, _is_kinship) if type_ == "person" else ():
        known, given = set(filter(tells_apart, node.names)), set(filter(tells_apart, names))
        if known and given and known.isdisjoint(given):
            return False
    return True


def _key(name: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub(r"^(?:the|an?) |['’]s\b", "", fold(name))))


def _speaker_key(name: str, fact: FactDraft) -> str:
    """A name's key. A kinship term includes its speaker, since each speaker's "my sister" is another person."""
    return f"{_key(name)}/{fact.speaker}" if _is_kinship(_key(name)) else _key(name)


def _is_kinship(key: str) -> bool:
    return key.startswith(("my ", "our "))


def _is_full_name(key: str) -> bool:
    return " " in key and not _is_kinship(key)
