"""Renders one minion: its own grains, its pillar, what it offers the mine, and its states."""

import logging
import os
import sys
import tempfile
import types
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any
from unittest import mock

import salt.config
import salt.pillar
import salt.utils.templates

import lookups
import mine
import options
import own_grains
from calls import Calls
from fence import fenced
from fileserver import FileServer
from findings import Findings
from highstate import Highstate
from options import Options
from pillars import PillarWatcher
from plain import from_plain
from state_items import Describer
from tracing import Tracer


def _stopped(error: Exception) -> dict[str, Any]:
    return {"message": f"Salt stopped with {type(error).__name__}: {error}".partition("\n")[0]}


@contextmanager
def _keeping_output(findings: Findings) -> Iterator[None]:
    """Keeps Jinja's output, since an error of YAML's gives a line of that and not of the template."""
    jinja = salt.utils.templates.JINJA

    def render(*args: Any, **kwargs: Any) -> Any:
        result = jinja(*args, **kwargs)
        findings.last_output = str(result["data"])
        return result

    with mock.patch.object(salt.utils.templates, "JINJA", render):
        yield


@contextmanager
def _on_minion(opts: Options, findings: Findings, calls: Calls) -> Iterator[None]:
    """The minion has its pillar already, and no master's configuration."""
    compiled = types.SimpleNamespace(compile_pillar=lambda: opts["pillar"], destroy=lambda: None)
    with (
        mock.patch.object(salt.pillar, "get_pillar", lambda *_, **__: compiled),
        mock.patch.object(salt.config, "master_config", lambda *_, **__: salt.config.DEFAULT_MASTER_OPTS),
        mock.patch.object(calls, "on_minion", True),
        fenced(findings.tracer, opts["code_dirs"], findings.cannot_answer),
    ):
        yield


class Minion:
    def __init__(self, settings: Options, request: dict[str, Any], scratch: str, tracer: Tracer) -> None:
        self.settings = settings
        self.request = request
        self.scratch = scratch
        self.tracer = tracer
        self.findings = Findings(tracer, [(scratch, ""), (settings["checkout"], settings["mount"])])
        self.findings.lacks_grains = request.get("lacks_grains", False)
        self.answer: dict[str, Any] = {}

    def note_roots(self, opts: Options) -> None:
        def inside(roots: list[str]) -> list[str]:
            return sorted({name for root in roots if (name := self.tracer.relative(root))})

        granted = options.granted_roots(self.settings, opts)
        repositories = self.settings["repositories"]
        private = [*granted.values(), *(one["folder"] for one in repositories if not one["public"])]
        for folder in [*granted.values(), *(one["folder"] for one in repositories)]:
            self.tracer.add_external(folder)
        for folder in private + options.linked_pillars(self.settings, opts):
            self.tracer.add_secret(folder)
        self.answer["granted_roots"] = sorted(granted)
        for key in ("pillar_roots", "file_roots"):
            self.answer[key] = inside(options.folders_of(opts[key]))

    def render_pillar(self, opts: Options) -> None:
        watcher = PillarWatcher(opts, self.findings)
        opts["pillar"], external = watcher.compile(from_plain(self.request.get("inventory")))
        self.answer |= {"pillar": self.findings.plain(opts["pillar"]), "private": watcher.private}
        self.answer |= {"sources": watcher.sources, "skipped": external.skipped, "tried": sorted(external.tried)}

    def render_states(self, opts: Options, files: FileServer, asked: mine.Mine) -> None:
        highstate = Highstate(opts, self.findings, files)
        self.answer["offers"] = asked.offers(highstate.compiler.state.functions)
        if opts["skipped_tops"]:
            self.findings.add_gap("`master_tops` are not run, so a minion may get more states.", unread_states=True)
        if opts.get("gitfs_remotes"):
            self.findings.notes.append("`gitfs_remotes` are not fetched, so their states are missing.")
        try:
            states = highstate.compile(self.request.get("applications") or {})
            self.answer["states"] = Describer(highstate, states).describe_all()
        except Exception as error:
            self.findings.add_fault(_stopped(error))
            self.findings.add_gap("The states do not compile here.", states=True, partial=True)
        highstate.add_gaps()
        self.answer["sls"] = sorted({name for _, name in highstate.faults.rendered})
        self.answer["imports"] = highstate.imports()

    def render(self) -> None:
        opts = options.build(self.settings, self.request["minion"], self.scratch)
        opts["grains"] = self.request["grains"]
        self.note_roots(opts)
        options.check_roots(self.settings, opts, has_inventory="inventory" in self.request)
        files, asked = FileServer(opts, self.tracer), mine.Mine(opts, self.request["answers"], self.findings)
        calls = Calls(opts, self.settings["stubs"], self.findings, files, asked)
        try:
            with files.installed(), calls.installed(), _keeping_output(self.findings):
                grains = own_grains.compute(opts, self.findings)
                opts["grains"] |= grains
                self.answer["own_grains"] = self.findings.plain(grains)
                self.render_pillar(opts)
                if self.findings.problems:
                    return
                # Salt shares options by their identity, so the minion's must be another map.
                opts = opts | {"lazy_loader_strict_matching": True}
                lacks_pillar = self.answer["skipped"] or not (self.answer["sources"] or opts["pillar"])
                misses = lookups.watched(opts["pillar"], self.findings)
                with _on_minion(opts, self.findings, calls), misses if lacks_pillar else nullcontext():
                    self.render_states(opts, files, asked)
        finally:
            self.answer |= {"patterns": sorted(files.patterns), "questions": sorted(asked.questions)}


def render(settings: Options, request: dict[str, Any], scratch: str, tracer: Tracer) -> dict[str, Any]:
    """Leaves the tree's modules loaded, so a process may render only one minion."""
    minion = Minion(settings, request, scratch, tracer)
    findings = minion.findings
    tracer.start(settings["checkout"], scratch, settings["granted"])
    try:
        minion.render()
    except options.SettingsError as error:
        findings.problems.append({"message": str(error)})
    except Exception as error:
        findings.problems.append(_stopped(error))
    tracer.active = False
    return minion.answer | {
        "problems": findings.plain(findings.problems),
        "faults": findings.plain(findings.faults),
        "gaps": findings.gaps,
        "notes": findings.notes,
        "calls": sorted(findings.stubbed, key=repr),
        "unanswered": sorted(findings.unanswered),
        "wanting": sorted(findings.wanting),
        "paths": sorted(set(tracer.paths)),
        "folders": sorted(set(tracer.folders)),
        "untraced": tracer.untraced,
    }


def select(settings: Options, request: dict[str, Any], scratch: str) -> dict[str, Any]:
    """Says which minions a target of mine.get matches."""
    try:
        opts = options.build(settings, "master", scratch)
        return {"matched": mine.select(opts, request["target"], request["kind"], request["minions"])}
    except (options.SettingsError, KeyError):  # no such kind of target, for which the master answers nothing
        return {"matched": []}


def warm_up(tracer: Tracer) -> None:
    """Renders a minion of our own, so that forks find what Salt imports late already loaded."""
    logging.disable(logging.CRITICAL)  # Salt's log quotes the pillar
    warnings.simplefilter("ignore")
    if masking := sys.modules.get("salt.utils.secret"):  # Salt 3008 masks what pillar.get returns outside templates
        masking.mask_pillar.set(False)
    sample = os.path.join(options.HERE, "sample")
    settings: Options = {"checkout": sample, "mount": sample, "options": {}, "stubs": {}}
    settings |= dict.fromkeys(
        ("master_config", "pillar_roots", "file_roots", "ext_pillars", "granted", "repositories", "linked"), []
    )
    request = {"minion": "sample", "grains": {"id": "sample", "os_family": "Debian"}, "answers": {}}
    with tempfile.TemporaryDirectory() as scratch:
        render(settings, request, scratch, tracer)
