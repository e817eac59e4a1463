"""What the work on one minion finds out beside its pillar and states."""

import contextlib
import dataclasses
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import jinja2
import yaml

import problems
from plain import Renames, plain
from tracing import Tracer

# Jinja's `in` leaves no trace.
TESTS_PILLAR = re.compile(rb"['\"]\s+(not\s+)?in\s+pillar\b")
# Any grain but the id, which is always known.
USES_GRAINS = re.compile(rb"grain(?!s(\.id\b|\[.id.\]|\.get(.\])?\(.id.\)))|\b[GPS]@")


@dataclasses.dataclass
class Render:
    """One SLS, template or other piece of the tree's code at work."""

    # reads are the repository's paths that it opened or looked for.
    reads: list[str] = dataclasses.field(default_factory=list)
    read_secrets: bool = False
    # missed holds the keys that it looked for in vain, in order, while a part of the pillar is not known.
    missed: list[str] = dataclasses.field(default_factory=list)
    # unanswered names what it asked and got only a placeholder for.
    unanswered: set[str] = dataclasses.field(default_factory=set)


def names(items: Iterable[str]) -> str:
    return ", ".join(f"`{item}`" for item in sorted(items))


def _is_caused_by(error: BaseException, kinds: Any) -> bool:
    return any(isinstance(cause, kinds) for cause in problems.chain_of(error))


class Findings:
    def __init__(self, tracer: Tracer, rename: Renames) -> None:
        self.tracer = tracer
        self.rename = rename
        # problems keep the pillar from rendering, and faults the states from being applied.
        self.problems: list[dict[str, Any]] = []
        self.faults: list[dict[str, Any]] = []
        self.gaps: list[dict[str, Any]] = []
        self.notes: list[str] = []
        self.stubbed: list[dict[str, Any]] = []
        self.unanswered: set[str] = set()
        # last_output is what Jinja last gave, in which an error of YAML's counts its lines.
        self.last_output = ""
        self.lacks_grains = self.lacks_pillar = False
        # wanting holds the files that looked for a key in vain, while a part of the pillar is not known.
        self.wanting: set[str] = set()
        # skipped_keys holds the keys that each skipped source may give, or None if it may give any.
        self.skipped_keys: dict[str, set[str] | None] = {}
        # grain_reads holds the paths that each of the tree's own grains was made from.
        self.grain_reads: dict[str, list[str]] = {}
        self.current = Render()

    def plain(self, value: Any) -> Any:
        return plain(value, self.rename)

    @contextlib.contextmanager
    def rendering(self) -> Iterator[Render]:
        """The render is complete once the block has ended."""
        outer, self.current = self.current, Render()
        first, secret_reads = len(self.tracer.paths), self.tracer.secret_reads
        try:
            yield self.current
        finally:
            self.current.reads = sorted(set(self.tracer.paths[first:]))
            self.current.read_secrets = self.tracer.secret_reads > secret_reads
            if self.lacks_grains and self.mentions(USES_GRAINS):
                self.cannot_answer("grains")
            if self.lacks_pillar and (self.current.missed or self.mentions(TESTS_PILLAR)):
                self.wanting.update(self.current.reads)
            self.current = outer

    def mentions(self, pattern: re.Pattern[bytes]) -> bool:
        paths = (Path(self.tracer.root, read) for read in self.current.reads)
        with self.tracer.paused():
            return any(path.is_file() and pattern.search(path.read_bytes()) for path in paths)

    def cannot_answer(self, name: str) -> None:
        if not self.tracer.loading:
            self.current.unanswered.add(name)

    def add_skipped_keys(self, source: str, keys: set[str] | None) -> None:
        known = self.skipped_keys.get(source, set())
        self.skipped_keys[source] = None if keys is None or known is None else known | keys

    def skipped_key(self, render: Render) -> tuple[str, list[str]] | None:
        """Returns the last key that a render missed and that skipped sources may give, with those sources."""
        for key in reversed(render.missed):
            if sources := [name for name, keys in self.skipped_keys.items() if keys is None or key in keys]:
                return key, sources
        return None

    def is_own_fault(self, error: Exception, render: Render) -> bool:
        """What fails after it got a placeholder, or missed a key that a skipped source may give, may fail for that."""
        lacks_data = render.unanswered or self.skipped_key(render)
        return _is_caused_by(error, jinja2.TemplateSyntaxError) or not lacks_data

    def describe(self, error: BaseException, path: str) -> dict[str, Any]:
        problem = problems.describe(error, path, self.tracer, self.last_output)
        return problem | {"may_lack_data": not _is_caused_by(error, (jinja2.TemplateSyntaxError, yaml.YAMLError))}

    def add_fault(self, fault: dict[str, Any]) -> None:
        if fault not in self.faults:
            self.faults.append(fault)

    def add_gap(self, message: str, paths: Iterable[str] = (), **more: Any) -> None:
        """A path that ends with a slash stands for all that is in it. See gaps.go for more."""
        gap = {"message": message, "paths": sorted(set(paths)), **more}
        if gap not in self.gaps:
            self.gaps.append(gap)

    def add_failed(self, subject: str, render: Render, **more: Any) -> None:
        self.unanswered |= render.unanswered
        advice = f"; it depends on {names(render.unanswered)}" if render.unanswered else ""
        if skipped := self.skipped_key(render):
            key, sources = skipped
            advice += f"; it lacks `{key}`, which may come from the skipped `ext_pillar` {names(sources)}"
            self.notes.append(f"{subject} is not compared{advice}.")
        self.add_gap(f"{subject} does not render here{advice}.", render.reads, partial=True, **more)

    def add_unanswered(self, subject: str, render: Render, **more: Any) -> None:
        """Makes a gap of a render that went on with placeholders, since the real answers may lead elsewhere."""
        if render.unanswered:
            self.unanswered |= render.unanswered
            message = (
                f"{subject} depends on {names(render.unanswered)}, which cannot be answered away from the fleet; "
                "`salt.stubs` gives a function an answer."
            )
            self.add_gap(message, render.reads, partial=True, **more)
