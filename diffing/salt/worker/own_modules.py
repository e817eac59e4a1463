"""Finds the tree's own code that would run only on the minion: under a state, or in a file that does not render."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

import salt.states

from findings import Findings
from lowstate import Chunk
from options import Options
from sourcelines import Source

CROSS_CALL = re.compile(r"""__(salt|states|utils)__(?:\[|\.get\()\s*f?["'](\w+)\.""")
TEMPLATE_CALL = re.compile(r"""salt_*(?:\[\s*["']|\.)(\w+)\.""")
IMPORT = re.compile(r"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)
FOLDERS = {"salt": "module_dirs", "states": "states_dirs", "utils": "utils_dirs"}

# A module's kind, which is a key of FOLDERS, and its name.
Module = tuple[str, str]


def loads_as(path: str, module: str) -> bool:
    """Tells whether a file may ask Salt to load it under the name of a module."""
    named = rf"""(__virtualname__\s*=|return)\s*["']{re.escape(module)}["']""".encode()
    return os.path.isfile(path) and bool(re.search(named, Path(path).read_bytes()))


def _used_by(place: str) -> Iterator[Module]:
    for file in glob.glob(glob.escape(place) + ("**/*.py" if place.endswith("/") else ""), recursive=True):
        text = Source(file).text
        yield from CROSS_CALL.findall(text)
        yield from ((kind, name) for name in IMPORT.findall(text) for kind in ("states", "utils"))


class OwnModules:
    def __init__(self, opts: Options, findings: Findings) -> None:
        self.opts = opts
        self.findings = findings
        self.tracer = findings.tracer
        self.found: dict[str, list[Module]] = {}

    def places(self, module: Module) -> list[str]:
        """Returns where a module may lie. A package ends with a slash."""
        kind, name = module
        return [f"{folder}/{name}{ending}" for folder in self.opts[FOLDERS[kind]] for ending in (".py", "/")]

    def find(self, name: str) -> list[Module]:
        if any([os.path.exists(place) for place in self.places(("states", name))]):  # each place is an input
            return [("states", name)]
        if os.path.exists(f"{salt.states.__path__[0]}/{name}.py"):
            return []
        folders = filter(os.path.isdir, self.opts["states_dirs"])
        files = (os.path.join(folder, file) for folder in folders for file in sorted(os.listdir(folder)))
        return [("states", Path(file).stem) for file in files if file.endswith(".py") and loads_as(file, name)]

    def providers(self, name: str) -> list[Module]:
        """Returns the tree's modules that provide a state module, and makes a gap of them."""
        if name not in self.found:
            self.found[name] = self.find(name)
            if self.found[name]:
                self.add_gap(name, self.found[name])
        return self.found[name]

    def add_called(self, chunk: Chunk) -> None:
        """Makes a gap of the execution modules that a state such as module.run names."""
        names = (str(key).partition(".") for key in [chunk["name"], *chunk])
        self.add_gap(chunk["state"], [("salt", name) for name, dot, _ in names if dot and name.isidentifier()])

    def named_in(self, paths: list[str]) -> Iterator[str]:
        """Yields the paths of the modules that some of the repository's files call, and of the grains they name."""
        files = (os.path.join(self.tracer.root, path) for path in paths)
        text = "\n".join(Source(file).text for file in files if os.path.isfile(file))
        yield from self.reachable([("salt", name) for name in set(TEMPLATE_CALL.findall(text))])
        for grain, reads in self.findings.grain_reads.items():
            if re.search(rf"\b{re.escape(grain)}\b", text):
                yield from reads

    def reachable(self, modules: list[Module]) -> Iterator[str]:
        """Yields the places of modules, and of all that their text calls or imports."""
        queue, seen = list(modules), set(modules)
        while queue:
            for place in self.places(queue.pop()):
                if inside := self.tracer.relative(place):
                    yield inside + "/" if place.endswith("/") else inside
                used = set(_used_by(place)) - seen
                seen |= used
                queue += used

    def add_gap(self, name: str, modules: list[Module]) -> None:
        with self.tracer.paused():
            paths = list(self.reachable(modules))
        # A name may be made at run time, so helpers that nothing else accounts for count too.
        helpers = map(self.tracer.relative, self.opts["module_dirs"] + self.opts["utils_dirs"])
        message = f"That is code which the `{name}` states may run on the minion; fleetdiff runs no state."
        self.findings.add_gap(message, paths, unread=list(filter(None, helpers)))
