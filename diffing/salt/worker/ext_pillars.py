"""Runs the ext_pillar sources that the settings list or that only read the repository, and skips the others."""

import copy
import os
import re
from collections.abc import Callable
from typing import Any
from unittest import mock

import salt.utils.minions

import lookups
import mine
import options
from fence import fenced
from findings import Findings, Render
from options import Options
from sourcelines import Source

# Those of Salt's sources that read nothing but the files that they are given.
FILE_SOURCES = {"file_tree", "makostack", "nodegroups", "pepa", "saltclass", "stack", "varstack"}
# Those that only decrypt what is in the pillar already.
DECRYPTERS = {"gpg", "nacl"}
QUOTED = re.compile(r"""["']([\w.-]+)["']""")


class AnySource:
    """Claims to have every source, so that Salt loads none before it is known to be wanted."""

    def __init__(self, sources: Any) -> None:
        self.sources = sources

    def __contains__(self, name: str) -> bool:
        return True

    def __getitem__(self, name: str) -> Any:
        return self.sources[name]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.sources, name)


class ExtPillars:
    def __init__(
        self, compiler: Any, opts: Options, inventory: Any, findings: Findings, gave: Callable[[Any, Render], None]
    ) -> None:
        """Takes over the compiler's sources. inventory is what reclass gives, and gave is shown each source's data."""
        self.compiler = compiler
        self.opts = opts
        self.inventory = inventory
        self.findings = findings
        self.tracer = findings.tracer
        self.gave = gave
        # skipped maps each source that is left out to the paths that it is given. tried are the unlisted that ran.
        self.skipped: dict[str, list[str]] = {}
        self.tried: set[str] = set()
        self.installed, self.run = compiler.ext_pillars, compiler._external_pillar_data
        compiler.ext_pillars, compiler._external_pillar_data = AnySource(self.installed), self.data

    def keys_of(self, pillar: Any, arguments: Any, name: str) -> set[str] | None:
        """Returns the keys that a source may give, or None if it may give any."""
        if own_file := self.own_file(name):
            return set(QUOTED.findall(Source(own_file).text))
        nesting_key = arguments.get("nesting_key") if isinstance(arguments, dict) else None
        if isinstance(nesting_key, str) and nesting_key not in pillar:
            return {nesting_key}
        return set() if name in DECRYPTERS else None

    def skip(self, pillar: Any, arguments: Any, name: str, reads: list[str]) -> None:
        self.findings.add_skipped_keys(name, self.keys_of(pillar, arguments, name))
        paths = (os.path.join(self.tracer.root, path) for path in options.paths_in(arguments))
        self.skipped.setdefault(name, []).extend(filter(None, map(self.tracer.relative, paths)))
        message = f"The `ext_pillar` `{name}` is skipped, since it does not run on the repository alone."
        self.findings.add_gap(message, reads, partial=True, detail=str(self.findings.plain(arguments)))

    def own_file(self, name: str) -> str:
        names = f"{name}.py", f"{name}/__init__.py"
        files = (os.path.join(folder, name) for folder in self.opts["pillar_dirs"] for name in names)
        return next(filter(os.path.isfile, files), "")

    def knowing_one_minion(self, pillar: Any, *, is_own: bool) -> Any:
        """Salt's sources ask the master's cache who is in a nodegroup, only to look for this minion."""

        def check_minions(_: Any, target: Any, tgt_type: str = "glob", *__: Any, **___: Any) -> Any:
            if is_own:
                self.findings.cannot_answer("CkMinions")
            matched = mine.matches(self.compiler.matchers, self.opts | {"pillar": pillar}, target, tgt_type)
            return {"minions": [self.opts["id"]] if matched else [], "missing": []}

        return mock.patch.multiple(salt.utils.minions.CkMinions, __init__=lambda *_: None, check_minions=check_minions)

    def attempt(self, pillar: Any, arguments: Any, name: str, own_file: str) -> Any:
        """Drops what a source did if it fails, or reaches beyond the repository."""
        draft = copy.deepcopy(pillar)  # a source may edit it in place
        data, ran, failure = None, False, None
        with (
            lookups.watched_after_skips(pillar, self.findings),
            self.findings.rendering() as render,
            self.knowing_one_minion(pillar, is_own=bool(own_file)),
            fenced(self.tracer, [self.tracer.root, *self.tracer.external], self.findings.cannot_answer),
        ):
            self.tracer.note(own_file or os.devnull)
            try:
                if name in self.installed:
                    data, ran = self.run(draft, arguments, name), True
            except Exception as error:
                failure = error
        if failure and self.findings.is_own_fault(failure, render):
            fault = self.findings.describe(failure, own_file or os.devnull)
            self.findings.add_fault(fault | {"message": f"the `ext_pillar` `{name}` fails: {fault['message']}"})
        if render.unanswered or not ran:
            return self.skip(pillar, arguments, name, render.reads)
        self.tried.add(name)
        self.gave(self.findings.plain(data), render)
        pillar.clear()
        pillar.update(draft)
        return data

    def run_listed(self, pillar: Any, arguments: Any, name: str) -> Any:
        if name not in self.installed:  # which Salt would only log
            self.findings.problems.append({"message": f"the ext_pillar `{name}` is not installed"})
            return None
        is_own = bool(self.own_file(name))
        with self.findings.rendering() as render, self.knowing_one_minion(pillar, is_own=is_own):
            data = self.run(pillar, arguments, name)
        self.gave(self.findings.plain(data), render)
        self.findings.add_unanswered(f"The `ext_pillar` `{name}`", render)
        return data

    def data(self, pillar: Any, arguments: Any, name: str) -> Any:
        if name == "reclass" and self.inventory is not None:
            return self.inventory
        if name in self.opts["listed_ext_pillars"]:
            return self.run_listed(pillar, arguments, name)
        own_file = self.own_file(name)
        if own_file or name in FILE_SOURCES:
            return self.attempt(pillar, arguments, name, own_file)
        return self.skip(pillar, arguments, name, [])
