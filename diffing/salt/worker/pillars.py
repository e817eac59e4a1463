"""Renders one minion's pillar with Salt's own compiler, and watches it work."""

import os
import re
from collections.abc import Iterator
from typing import Any
from unittest import mock

import salt.pillar
import salt.template

import lookups
from ext_pillars import ExtPillars
from findings import Findings, Render
from options import Options
from plain import TAGS, TooDeepError
from sourcelines import Source

# Salt's summaries of failures that were caught, and described better, on their way up.
DESCRIBED = re.compile(r"Rendering (SLS|Primary Top file|Top file) .*failed")
MISSING = re.compile(r"Specified SLS '(.*)' in environment '(.*)' is not available")


def _leaves(data: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each scalar with the key that is nearest above it."""
    if isinstance(data, dict) and not (len(data) == 1 and data.keys() <= TAGS):
        for name, item in data.items():
            yield from _leaves(item, name)
    elif isinstance(data, list):
        for item in data:
            yield from _leaves(item, key)
    else:
        yield key, data


def _spells_out(source: str, text: str) -> bool:
    return bool(source) and text in source and bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", source))


class PillarWatcher:
    def __init__(self, opts: Options, findings: Findings) -> None:
        self.opts = opts
        self.findings = findings
        self.tracer = findings.tracer
        self.sources: list[dict[str, Any]] = []
        # private holds the values that came from secret folders, each with its key.
        self.private: list[tuple[str, Any]] = []
        self.compiler: Any = None

    def compile_template(self, path: Any, *args: Any, **kwargs: Any) -> Any:
        if not path:  # a top file includes one that does not exist, which Salt allows
            return {}
        file = self.tracer.relative(path) or ""
        source: dict[str, Any] = {"file": file, "top": "saltenv" in kwargs}
        self.sources.append(source)
        subject = f"The pillar's `{file or os.path.basename(path)}`"
        # With ext_pillar_first, an SLS sees what the sources gave. Salt 3006 keeps that in its options.
        given = getattr(self.compiler, "pillar_data", None) or self.compiler.opts.get("pillar") or {}
        try:
            with lookups.watched_after_skips(given, self.findings), self.findings.rendering() as render:
                data = salt.template.compile_template(path, *args, **kwargs)
            if isinstance(data, dict) and not source["top"]:
                source["data"] = self.findings.plain(data)
                self.note_private(source["data"], render, path)
            self.findings.add_unanswered(subject, render)
            return data
        except TooDeepError:
            self.findings.problems.append({"message": "its values nest too deeply", "file": file})
            raise
        except Exception as error:
            if not self.findings.is_own_fault(error, render):
                self.findings.add_failed(subject, render)
                if skipped := self.findings.skipped_key(render):  # all that the SLS would set is lost with that key
                    self.findings.add_skipped_keys(skipped[1][0], None)
                return {}
            self.findings.problems.append(self.findings.describe(error, path))
            raise
        finally:
            source["reads"] = [read for read in render.reads if read != file]

    def note_private(self, data: Any, render: Render, path: str = "") -> None:
        """Of what read a secret file, only the values that a public file spells out are public."""
        if render.read_secrets:
            public = Source(path).text.lower() if path and not self.tracer.is_secret(path) else ""
            self.private += [leaf for leaf in _leaves(data) if not _spells_out(public, str(leaf[1]).lower())]

    def add_errors(self, errors: Any) -> None:
        found = self.findings.problems
        for error in map(str, errors if isinstance(errors, list) else [errors]):
            if missing := MISSING.match(error):
                found.append({"message": "the SLS `{}` does not exist in environment `{}`".format(*missing.groups())})
            elif not (DESCRIBED.match(error) and found):
                found.append({"message": error.partition("\n")[0]})

    def compile(self, inventory: dict[str, Any] | None) -> tuple[dict[str, Any], ExtPillars]:
        """inventory is what reclass gives the minion, if there is one."""
        opts = self.opts | {"ext_pillar": list(self.opts["ext_pillar"])}
        if inventory is not None and not any("reclass" in source for source in opts["ext_pillar"]):
            opts["ext_pillar"].append({"reclass": None})
        compiler = salt.pillar.Pillar(opts, opts["grains"], opts["id"], opts["saltenv"], pillarenv=opts["pillarenv"])
        self.compiler = compiler
        external = ExtPillars(compiler, self.opts, inventory, self.findings, self.note_private)
        with mock.patch.object(salt.pillar, "compile_template", self.compile_template):
            pillar = compiler.compile_pillar()
        self.add_errors(pillar.pop("_errors", []))
        return pillar, external
