"""Completes numpydoc docstrings, so that what several names share is written once.

A parameter is described by the first of these that has an entry for it: the docstring itself,
those of the class's bases or of the given sources, and the glossary. Its default is always read
from the signature. A class also inherits the entries of its bases' attributes.
"""

import functools
import inspect
import re
from collections import ChainMap
from collections.abc import Callable
from typing import Any, Self, TypeAlias, TypeVar

from regfast._base.glossary import GLOSSARY

_Public = TypeVar("_Public", bound=Callable[..., Any])
_Entries: TypeAlias = dict[str, tuple[str, str]]  # each name's type, and its indented description

_ORDER = ["", "Parameters", "Attributes", "Returns"]  # any other sections follow these
_HEADING = re.compile(r"\n\n(\w[\w ]*)\n-{3,}\n")
_ENTRY = re.compile(r"^(\S.*?)(?: : (.*?)(?:, default=.*|, optional)?)?$((?:\n+ .*)*)", re.M)
_STARS = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}


def documented(*sources: object, methods: str = "") -> Callable[[_Public], _Public]:
    """Complete the docstring of a function, or those of a class and its public methods.

    `methods` holds entries that for those methods override the glossary's.
    """

    def decorate(public: _Public) -> _Public:
        bases = [each for each in getattr(public, "__mro__", ()) if _is_ours(each)]
        _complete(public, (*bases[1:], *sources), GLOSSARY)
        for name in {name for base in bases for name in vars(base) if not name.startswith("_")}:
            if inspect.isfunction(method := getattr(public, name)) and _is_ours(method):
                _complete(method, (), GLOSSARY + methods)
        return public

    return decorate


def _is_ours(thing: Any) -> bool:
    return bool(thing.__module__.partition(".")[0] == "regfast")


@functools.cache  # many classes inherit the same method
def _complete(public: Any, sources: tuple[object, ...], glossary: str) -> None:
    if not public.__doc__:  # as under python -OO
        return
    own, *inherited = (_sections(each.__doc__ or "") for each in (public, *sources))
    signature = inspect.signature(public)
    attributes: _Entries = {}
    for each in [own, *inherited] if isinstance(public, type) else []:
        for name, entry in _entries(each.get("Attributes", "")).items():
            attributes.setdefault(name, entry)
    returns = ChainMap(own, *inherited).get("Returns", "")
    if signature.return_annotation in (Self, "Self") and not returns:
        returns = "self : object\n    The same object, changed in place."
    sections = dict.fromkeys(_ORDER, "") | own
    sections |= {
        "Parameters": _text(_parameters(signature, own, *inherited, {"Parameters": glossary})),
        "Attributes": _text(attributes),
        "Returns": returns,
    }
    public.__doc__ = "\n\n".join(
        f"{title}\n{'-' * len(title)}\n{body}".lstrip() for title, body in sections.items() if body
    )


def _parameters(signature: inspect.Signature, *docstrings: dict[str, str]) -> _Entries:
    known = ChainMap(*(_entries(each.get("Parameters", "")) for each in docstrings))
    entries = {}
    for each in signature.parameters.values():
        if (name := _STARS.get(each.kind.name, "") + each.name) in known:
            kind, description = known[name]
            default = "" if each.default is each.empty else f", default={each.default!r}"
            entries[name] = kind + default, description
    # An entry for no parameter stays, for the tests to find.
    return entries | {name: entry for name, entry in known.maps[0].items() if name not in entries}


@functools.cache
def _sections(docstring: str) -> dict[str, str]:
    """Split a docstring by its headings. What precedes the first has an empty one."""
    parts = ["", *_HEADING.split(inspect.cleandoc(docstring))]
    return dict(zip(parts[::2], parts[1::2], strict=True))


@functools.cache
def _entries(section: str) -> _Entries:
    found = _ENTRY.findall(section)
    return {name: (kind, text) for names, kind, text in found for name in names.split(", ")}


def _text(entries: _Entries) -> str:
    return "\n".join(f"{name} : {kind}{text}" for name, (kind, text) in entries.items())
