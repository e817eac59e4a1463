"""Compiles one minion's highstate with Salt's own compiler, and runs no state.

Salt gives up at the first stage that has an error. This goes on with what is left, so that an SLS which needs private
data does not hide all the others.
"""

import dataclasses
import os
from typing import Any
from unittest import mock

import salt.state
import salt.template

import lowstate
import references
from fileserver import FileServer
from findings import Findings, Render
from lowstate import Chunk, State
from options import Options, folders_of
from own_modules import OwnModules
from state_faults import Faults, Sls


class Highstate:
    def __init__(self, opts: Options, findings: Findings, files: FileServer) -> None:
        self.opts = opts
        self.findings = findings
        self.files = files
        self.tracer = findings.tracer
        self.faults = Faults(findings, has_remotes=bool(opts.get("gitfs_remotes")))
        self.own_modules = OwnModules(opts, findings)
        # unseen holds what did not render in full, each with its name for the reader and its environment.
        self.unseen: list[tuple[str, str, Sls]] = []
        # including holds the SLS files that are being rendered, the innermost last.
        self.including: list[tuple[str, str]] = []
        self.compiler = salt.state.HighState(opts, initial_pillar=opts["pillar"])
        self.compiler.iorder = lowstate.AutoOrder(self.compiler.iorder)
        self.compiler.client.list_states = lambda env: files.list_states(self.compiler.client, files.roots(env), env)

    def add_unseen(self, subject: str, path: str, saltenv: str, render: Render, error: Exception | None) -> None:
        """Notes an SLS or a template, if it failed or went on with placeholders."""
        if error or render.unanswered:
            self.unseen.append((subject, saltenv, Sls(path, render, bool(error))))

    def add_gaps(self) -> None:
        """Comes last, since what the minion reads anyway leads into no gap."""
        read = set(self.tracer.paths)
        for subject, saltenv, sls in self.unseen:
            with self.tracer.paused():
                beyond = references.reachable(self.files, sls.path, saltenv, read) if sls.path else set()
                reads = [*sls.render.reads, *beyond]
                render = dataclasses.replace(sls.render, reads=[*reads, *self.own_modules.named_in(reads)])
            folder = os.path.dirname(sls.path)
            has_folder = sls.path.endswith(".sls") and folder not in self.files.roots(saltenv)
            unread = list(filter(None, [self.tracer.relative(folder)])) if has_folder else []
            (self.findings.add_failed if sls.failed else self.findings.add_unanswered)(subject, render, unread=unread)

    def imports(self) -> dict[str, list[str]]:
        """Maps each SLS file to the others that it read, unless one is secret."""
        public = (sls for sls in self.faults.rendered.values() if not sls.render.read_secrets)
        return {file: sls.render.reads for sls in public if (file := self.tracer.relative(sls.path))}

    def compile_template(self, path: Any, *args: Any, **kwargs: Any) -> Any:
        is_top = "rendered_sls" not in kwargs
        # A pillar root may be a file root too, only so that pillars can import from it.
        if not path or is_top and os.path.dirname(path) in folders_of(self.opts["pillar_roots"]):
            return {}
        data, failure = {}, None
        with self.findings.rendering() as render:
            try:
                data = salt.template.compile_template(path, *args, **kwargs)
            except Exception as error:
                failure = error
        if not is_top:
            saltenv, name = self.including[-1]
            self.faults.rendered[saltenv, name] = Sls(path, render, bool(failure))
            self.add_unseen(f"The SLS `{name}`", path, saltenv, render, failure)
        else:
            self.faults.tops.append(Sls(path, render))
            self.faults.is_partial |= bool(failure)
            if failure or render.unanswered:
                self.findings.add_gap("The states' top file does not render in full here.", states=True, partial=True)
                self.findings.unanswered |= render.unanswered
        if failure and self.findings.is_own_fault(failure, render):
            self.findings.add_fault(self.findings.describe(failure, path))
        return data

    def render_state(self, name: str, saltenv: str, *args: Any, **kwargs: Any) -> tuple[Any, list[str]]:
        self.including.append((saltenv, name))
        state, errors = salt.state.HighState.render_state(self.compiler, name, saltenv, *args, **kwargs)
        sls = next(filter(None, map(self.faults.rendered.get, reversed(self.including))), None)
        self.including.pop()
        for error in errors:
            self.faults.add_error(error, sls)
        return state if isinstance(state, dict) else {}, []

    def render_high(self, applications: dict[str, list[str]]) -> Any:
        self.compiler.render_state = self.render_state
        self.compiler._master_tops = lambda: applications
        with mock.patch.object(salt.state, "compile_template", self.compile_template):
            top = self.compiler.get_top()
            for error in self.compiler.verify_tops(top):
                self.faults.add_error(error, next(iter(self.faults.tops), None))
            high, errors = self.compiler.render_highstate(self.compiler.top_matches(top))
        for error in errors:
            self.faults.add_error(error, None)
        return high

    def drop_malformed(self, high: Any) -> None:
        for state_id, body in list(high.items()):
            errors = [] if str(state_id).startswith("__") else self.compiler.state.verify_high({state_id: body})
            for error in errors:
                self.faults.is_partial = True
                self.faults.add_error(error, self.faults.sls_of(body if isinstance(body, dict) else {}), str(state_id))
                high.pop(state_id, None)

    def low_chunks(self, high: Any) -> list[Chunk]:
        state = self.compiler.state
        self.drop_malformed(high)
        high, extend_errors = state.reconcile_extend(high)
        self.drop_malformed(high)
        high, requisite_errors = state.requisite_in(high)
        for error in extend_errors + requisite_errors:
            self.faults.add_error(error, None)
        chunks: list[Chunk] = []

        def keep(unordered: list[Chunk]) -> tuple[list[Chunk], list[str]]:
            """Ordering would load every state module, and stop at the first requisite that is wrong."""
            chunks.extend(unordered)
            return [], []

        state.order_chunks = keep
        state.compile_high_data(state.apply_exclude(high))
        return chunks

    def compile(self, applications: dict[str, list[str]]) -> list[State]:
        """applications are the SLS names that reclass adds to the top file's, by environment."""
        self.compiler.push_active()
        try:
            states = lowstate.address_all(self.low_chunks(self.render_high(applications)))
        finally:
            self.compiler.pop_active()
        self.faults.check_requisites(states)
        if not self.faults.tops and not applications:
            self.findings.add_gap(
                "The states have no top file, so nothing says which minions get them.", unread_states=True
            )
        return lowstate.in_order(states)
