"""Runs the tree's own grain modules. Where one needs the machine, the saved grains stand."""

import inspect
import os
from typing import Any

import salt.loader

from fence import fenced
from findings import Findings
from options import Options


def _run(opts: Options, name: str) -> dict[str, Any] | None:
    utils = salt.loader.utils(opts)
    loader = salt.loader.LazyLoader(
        opts["grains_dirs"], opts, tag="grains", extra_module_dirs=utils.module_dirs, pack={"__utils__": utils}
    )
    if not loader._load_module(name):
        return None
    found: dict[str, Any] = {}
    for key, function in sorted(loader._dict.items()):
        offered = {"grains": opts["grains"] | found, "proxy": None}
        wanted = inspect.signature(function).parameters
        result = loader[key](**{name: value for name, value in offered.items() if name in wanted})
        found |= result if isinstance(result, dict) else {}
    return found


def compute(opts: Options, findings: Findings) -> dict[str, Any]:
    folders = list(filter(os.path.isdir, opts["grains_dirs"]))
    modules = salt.loader.LazyLoader(folders, opts, tag="grains").file_mapping if folders else {}
    grains: dict[str, Any] = {}
    for name, (path, *_) in sorted(modules.items()):
        with findings.rendering() as render, fenced(findings.tracer, opts["code_dirs"], findings.cannot_answer):
            findings.tracer.note(path)
            try:
                found = _run(opts, name)
            except Exception:  # the minion would log it, and go on
                found = None
        if found is None or render.unanswered:
            message = f"The grain module `{name}` does not run away from the minion, so the saved grains stand for it."
            findings.add_gap(message, render.reads, partial=True)
        else:
            grains |= found
            findings.grain_reads |= dict.fromkeys(map(str, found), render.reads)
    return grains
