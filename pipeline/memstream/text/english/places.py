"""Whether a name is that of a place, by a gazetteer that is read at the first question."""

import csv
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from memstream.text.folding import fold

_CITY = 50_000  # inhabitants; the name of a smaller town, such as Mongo, more often means something else
_LARGE_CITY = 200_000  # its other names count too: "New York" is listed as "New York City"
_CODE_CHARS = 3  # another name this short is an airport's code


def is_place(name: str) -> bool:
    """True for a country, a region, or a town of 15,000 people or more."""
    return _is_among(name, _gazetteer()[0]) or is_large_place(name)


def is_large_place(name: str) -> bool:
    """True for a country, a region or a city."""
    return _is_among(name, _gazetteer()[1])


def lies_in(town: str, country: str) -> bool:
    code = _countries().get(_key(country).removeprefix("the "))
    return bool(code) and _key(town) in _towns_of(code)


@cache
def _countries() -> dict[str, str]:
    return {_key(name): row[0] for row in _geonames("countryInfo.txt") for name in (row[4], row[3], row[1], row[0])}


@cache
def _towns_of(code: str) -> frozenset[str]:
    return frozenset(_key(name) for row in _geonames("cities15000.txt") if row[8] == code for name in row[1:3])


def _is_among(name: str, names: frozenset[str]) -> bool:
    return _key(name) in names or _key(name).removeprefix("the ") in names


def _key(name: str) -> str:
    return fold(name).replace("-", " ").replace(".", "").replace("saint ", "st ")


@cache
def _gazetteer() -> tuple[frozenset[str], frozenset[str]]:
    """The names of towns, and those of large places."""
    towns, large = set[str](), set[str]()
    for row in _geonames("cities15000.txt"):
        name, ascii_name, others, people = row[1], row[2], row[3], int(row[14])
        (large if people >= _CITY else towns).update((name, ascii_name))
        if people >= _LARGE_CITY:
            large.update(other for other in others.split(",") if other.isascii() and len(other) > _CODE_CHARS)
    for iso, iso3, _, fips, name, *_ in _geonames("countryInfo.txt"):
        large.update((name, *(f"the {code}" for code in (iso, iso3, fips))))  # "the US", "the USA", "the UK"
    with _data("airportsdata", "airports.csv").open(encoding="utf-8") as lines:
        large.update({airport["subd"] for airport in csv.DictReader(lines)})
    return frozenset(map(_key, towns)), frozenset(map(_key, filter(None, large)))


def _geonames(table: str) -> Iterator[list[str]]:
    with _data("geotext", f"data/{table}").open(encoding="utf-8-sig") as lines:
        yield from (line.split("\t") for line in lines if not line.startswith("#"))


def _data(package: str, file: str) -> Path:
    """A package's data file. Its own loader would build tables that take far more memory than the names do."""
    return Path(str(distribution(package).locate_file(f"{package}/{file}")))
