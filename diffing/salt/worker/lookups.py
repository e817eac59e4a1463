"""Notices when a template looks in the pillar and finds nothing, where the real pillar may have something."""

import contextlib
import inspect
from collections.abc import Iterator
from typing import Any
from unittest import mock

import jinja2
import jinja2.sandbox
import salt.utils.data

from findings import Findings

LOOKUPS = {"pillar.get", "pillar.fetch", "pillar.item", "config.get", "config.option"}


def _maps_in(data: Any) -> Iterator[frozenset[Any]]:
    if isinstance(data, dict):
        yield frozenset(data)
    for item in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from _maps_in(item)


def first_missing(pillar: dict[str, Any], path: str) -> list[str]:
    """Returns the first key of a:b:c under which the pillar has nothing, if there is one."""
    keys = path.split(":")
    for depth, key in enumerate(keys, 1):
        if salt.utils.data.traverse_dict_and_list(pillar, ":".join(keys[:depth])) in (None, {}, []):
            return [key]
    return []


@contextlib.contextmanager
def watched(pillar: dict[str, Any], findings: Findings) -> Iterator[None]:
    maps = set(_maps_in(pillar))
    call, undefine = jinja2.sandbox.SandboxedEnvironment.call, jinja2.Undefined.__init__

    def is_in_pillar(value: Any) -> bool:
        """Salt hands out copies, so a part of the pillar is known by its keys."""
        return isinstance(value, dict) and frozenset(value) in maps

    def watched_call(environment: Any, context: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], str):
            if inspect.isroutine(function) and function.__name__ == "get":
                if is_in_pillar(getattr(function, "__self__", None)) and not function(args[0]):
                    findings.current.missed.append(args[0])
            elif getattr(function, "name", None) in LOOKUPS:
                findings.current.missed += first_missing(pillar, args[0])
        return call(environment, context, function, *args, **kwargs)

    def watched_undefined(undefined: Any, *args: Any, **kwargs: Any) -> None:
        undefine(undefined, *args, **kwargs)
        if is_in_pillar(undefined._undefined_obj):
            findings.current.missed.append(str(undefined._undefined_name))

    with (
        mock.patch.object(jinja2.sandbox.SandboxedEnvironment, "call", watched_call),
        mock.patch.object(jinja2.Undefined, "__init__", watched_undefined),
        mock.patch.object(findings, "lacks_pillar", True),
    ):
        yield


def watched_after_skips(pillar: dict[str, Any], findings: Findings) -> contextlib.AbstractContextManager[None]:
    """Is for what makes the pillar, and sees only what the sources before it gave."""
    return watched(pillar, findings) if findings.skipped_keys else contextlib.nullcontext()
