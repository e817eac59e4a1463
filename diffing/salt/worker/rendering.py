"""Renders one minion's pillar with Salt's own compiler, and watches it work."""

import copy
import fnmatch
import logging
import os
import re
import tempfile
import types
import warnings
from collections.abc import Callable
from typing import Any

import salt.fileclient
import salt.pillar
import salt.template

import memo
import options
import problems
from plain import TooDeepError, plain
from tracing import Tracer

# Salt's summaries of failures that were caught, and described better, on their way up.
DESCRIBED = re.compile(r"Rendering (SLS|Primary Top file|Top file) .*failed")
MISSING = re.compile(r"Specified SLS '(.*)' in environment '(.*)' is not available")


class States(list[str]):
    """The SLS names of one environment, which know the folders they came from."""

    roots: list[str]


class Watcher:
    """Collects what one render did, beyond the files that it read."""

    def __init__(self, settings: options.Options, tracer: Tracer) -> None:
        self.tracer = tracer
        self.rename = settings["checkout"], settings["mount"]
        self.sources: list[dict[str, Any]] = []
        self.problems: list[dict[str, Any]] = []
        self.patterns: set[tuple[str, str]] = set()
        self.calls: list[dict[str, Any]] = []

    def install(self) -> None:
        list_states = salt.fileclient.Client.list_states

        def list_unseen(client: Any, saltenv: str) -> States:
            # Salt lists every file for every minion. Only the names that it then asks for matter.
            roots = list(client.opts["pillar_roots"].get(saltenv, []))
            with self.tracer.paused():
                states = States(memo.once(self.tracer, ("states", *roots), lambda: list_states(client, saltenv)))
            states.roots = roots
            return states

        salt.fileclient.PillarClient.list_states = list_unseen
        salt.pillar.fnmatch = types.SimpleNamespace(**vars(fnmatch) | {"filter": self.filter_states})
        salt.pillar.compile_template = self.compile_template

    def filter_states(self, states: States, pattern: str) -> list[str]:
        for root in states.roots:
            if inside := self.tracer.relative(root):
                self.patterns.add((inside, pattern))
            else:
                self.tracer.note(root, listed=True)
        return fnmatch.filter(states, pattern)

    def compile_template(self, path: Any, *args: Any, **kwargs: Any) -> Any:
        if not path:  # a top file includes one that does not exist, which Salt allows
            return {}
        first = len(self.tracer.paths)
        source: dict[str, Any] = {"file": self.tracer.relative(path) or "", "top": "saltenv" in kwargs}
        self.sources.append(source)
        try:
            data = salt.template.compile_template(path, *args, **kwargs)
            if isinstance(data, dict) and not source["top"]:
                source["data"] = plain(data, self.rename)
            return data
        except TooDeepError:
            self.problems.append({"message": "its values nest too deeply", "file": source["file"]})
            raise
        except Exception as error:
            self.problems.append(problems.describe(error, path, self.tracer))
            raise
        finally:
            source["reads"] = sorted(set(self.tracer.paths[first:]) - {source["file"]})

    def stub(self, name: str, result: Any) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            self.calls.append({name: plain([*args, kwargs] if kwargs else args, self.rename)})
            return copy.deepcopy(result)

        return call

    def add_errors(self, errors: Any) -> None:
        for error in map(str, errors if isinstance(errors, list) else [errors]):
            if missing := MISSING.match(error):
                message = "the SLS `{}` does not exist in environment `{}`".format(*missing.groups())
                self.problems.append({"message": message})
            elif not (DESCRIBED.match(error) and self.problems):
                self.problems.append({"message": error.partition("\n")[0]})


def _check_roots(opts: options.Options) -> None:
    roots = [root for folders in opts["pillar_roots"].values() for root in folders]
    if not any("__env__" in root or os.path.isdir(root) for root in roots):
        raise options.SettingsError("no folder of `pillar_roots` exists; set `salt.pillar_roots` or `salt.mount`")


def _layout(opts: options.Options, skipped: dict[str, list[str]], tracer: Tracer) -> dict[str, Any]:
    """Says where the repository keeps what is not rendered: states, and the data of skipped sources."""

    def inside(paths: list[str]) -> list[str]:
        return sorted({name for path in paths if (name := tracer.relative(path.partition("__env__")[0]))})

    found: dict[str, Any] = {"skipped": {name: inside(paths) for name, paths in skipped.items()}}
    for key in ("pillar_roots", "file_roots"):
        found[key] = inside([root for folders in opts[key].values() for root in folders])
    return found


def _compile(opts: options.Options, grains: Any, stubs: dict[str, Any], watcher: Watcher) -> Any:
    opts["grains"] = grains
    compiler = salt.pillar.Pillar(opts, grains, opts["id"], opts["saltenv"], pillarenv=opts["pillarenv"])
    for name, result in stubs.items():
        compiler.functions[name] = watcher.stub(name, result)
        compiler.functions.loaded_modules.add(name.partition(".")[0])  # for salt.module.function()
    for source in opts["ext_pillar"]:
        for name in source:
            if name not in compiler.ext_pillars:  # which Salt would only log
                raise options.SettingsError(f"the ext_pillar `{name}` is not installed")
    pillar = compiler.compile_pillar()
    watcher.add_errors(pillar.pop("_errors", []))
    return plain(pillar, watcher.rename)


def render(settings: options.Options, minion: str, grains: Any, scratch: str, tracer: Tracer) -> dict[str, Any]:
    """Changes Salt's modules for good, so a process may call it only once."""
    watcher = Watcher(settings, tracer)
    watcher.install()
    tracer.start(settings["checkout"], scratch, settings["granted"])
    answer: dict[str, Any] = {}
    try:
        opts, skipped = options.build(settings, minion, scratch)
        answer |= _layout(opts, skipped, tracer)
        _check_roots(opts)
        answer["pillar"] = _compile(opts, grains, settings["stubs"], watcher)
    except options.SettingsError as error:
        watcher.problems.append({"message": str(error)})
    except Exception as error:
        watcher.problems.append({"message": f"Salt stopped with {type(error).__name__}: {error}".partition("\n")[0]})
    return answer | {
        "problems": plain(watcher.problems, watcher.rename),
        "sources": watcher.sources,
        "calls": watcher.calls,
        "paths": sorted(set(tracer.paths)),
        "folders": sorted(set(tracer.folders)),
        "patterns": sorted(watcher.patterns),
        "untraced": tracer.untraced,
    }


def warm_up(tracer: Tracer) -> None:
    """Renders a pillar of our own, so that forks find what Salt imports late already loaded."""
    logging.disable(logging.CRITICAL)  # Salt's log quotes the pillar
    warnings.simplefilter("ignore")
    sample = os.path.join(options.HERE, "sample")
    settings: options.Options = {"checkout": sample, "mount": sample, "options": {}, "master_config": []}
    settings |= {"pillar_roots": [("base", ["."])], "file_roots": [], "ext_pillars": []}
    with tempfile.TemporaryDirectory() as scratch:
        opts, _ = options.build(settings, "sample", scratch)
        _compile(opts, {"id": "sample", "os_family": "Debian"}, {}, Watcher(settings, tracer))
