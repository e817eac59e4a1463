"""Describes each state as fleetdiff compares it: its arguments, the content behind it, and where it is written."""

import functools
import os
import re
from pathlib import Path
from typing import Any

import salt.states
import salt.utils.files

import contents
import lookups
import lowstate
from contents import Contents, Piece, UnmanageableError
from findings import Render
from highstate import Highstate
from lowstate import State

# The state modules that every Salt has, each in one file.
CORE_MODULES = {"archive", "cmd", "cron", "file", "git", "group", "mount", "pkg", "service", "test", "user"}
# The states that call execution modules by name.
CALLERS = {"module"}


@functools.cache
def _functions_of(module: str) -> set[str]:
    text = Path(salt.states.__path__[0], f"{module}.py").read_text(encoding="utf-8")
    return {name.rstrip("_") for name in re.findall(r"^(?:def )?(\w+)(?:\(| = )", text, re.MULTILINE)}


def _text_or_bytes(content: Any) -> Any:
    try:
        return content.decode() if isinstance(content, bytes) else content
    except UnicodeDecodeError:
        return content


class Describer:
    def __init__(self, highstate: Highstate, states: list[State]) -> None:
        self.highstate = highstate
        self.findings = highstate.findings
        self.tracer = highstate.tracer
        self.states = states
        chunks = [state.chunk for state in states]
        self.contents = Contents(highstate.opts, highstate.files, highstate.compiler.state.functions, chunks)
        self.own_modules = highstate.own_modules

    def add_fault(self, state: State, message: str, place: dict[str, Any] | None = None, **more: bool) -> None:
        written = self.highstate.faults.place_of_name(state, str(state.chunk.get("source")))
        self.findings.add_fault((place or written) | {"message": f"`{state.address}`: {message}"} | more)

    def piece(self, state: State, piece: Piece) -> tuple[dict[str, Any] | None, bool]:
        """Returns the piece's content, unless it does not render, and whether that is certain."""
        file = self.tracer.relative(piece.path) if piece.path else None
        found: dict[str, Any] = {"keys": piece.keys, "file": file or ""}
        if file and not piece.template and not self.tracer.is_secret(piece.path):
            self.tracer.note(piece.path)  # the Go side reads it, once for all minions
            return found, True
        text, failure = piece.text, None
        with self.findings.rendering() as render:
            try:
                if piece.template:
                    text = self.contents.render(state.chunk, piece)
                elif piece.path:
                    text = Path(piece.path).read_bytes()
            except UnmanageableError:
                raise
            except Exception as error:
                failure = error
        subject = f"The content of `{piece.destination or state.address}`"
        self.highstate.add_unseen(subject, piece.path, state.chunk["__env__"], render, failure)
        if failure:
            if self.findings.is_own_fault(failure, render):
                fault = self.findings.describe(failure, piece.path or os.devnull)
                self.add_fault(
                    state, fault["message"], fault if fault.get("file") else None, may_lack_data=fault["may_lack_data"]
                )
            return None, False
        found |= {"text": self.findings.plain(_text_or_bytes(text)), "reads": render.reads}
        return found | {"hidden": render.read_secrets}, not render.unanswered

    def pieces(self, state: State) -> tuple[list[dict[str, Any]], bool]:
        try:
            pieces, certain = self.contents.pieces(state.chunk)
            results = [self.piece(state, piece) for piece in pieces]
        except UnmanageableError as error:
            render = Render(missed=lookups.first_missing(self.highstate.opts["pillar"], error.key))
            if self.findings.is_own_fault(error, render):
                self.add_fault(state, str(error), may_lack_data=True)
            else:
                self.findings.add_failed(f"The content of `{state.address}`", render)
            return [], False
        except Exception as error:  # an argument of the wrong type, or data that a serializer refuses
            self.add_fault(state, f"its content cannot be made: {type(error).__name__}")
            return [], False
        if "keep" in (state.chunk.get("mode"), state.chunk.get("file_mode")):
            executable = [piece.keys[-1] for piece in pieces if piece.path and os.stat(piece.path).st_mode & 0o100]
            state.chunk["executable"] = executable
        return [found for found, _ in results if found], certain and all(sure for _, sure in results)

    def describe(self, state: State) -> dict[str, Any]:
        module, function = state.chunk["state"], state.chunk["fun"]
        if module in CALLERS:
            self.own_modules.add_called(state.chunk)
        if not self.own_modules.providers(module) and module in CORE_MODULES and function not in _functions_of(module):
            self.add_fault(state, f"there is no state function `{module}.{function}`")
        pieces, certain = self.pieces(state)
        arguments = state.arguments()
        if module == "file":
            for key in {"mode", "dir_mode", "file_mode"} & arguments.keys():
                arguments[key] = salt.utils.files.normalize_mode(arguments[key])
        recipe = {key: arguments.pop(key) for key in contents.RECIPE & arguments.keys()} if certain else {}
        sls = self.highstate.faults.sls_of(state.chunk)
        first, last = sls.source.block_of(state.id) if sls else (0, 0)
        return self.highstate.faults.place(sls, first) | {
            "end_line": last,
            "address": self.findings.plain(state.address),
            "module": module,
            "arguments": self.findings.plain(arguments),
            "recipe": self.findings.plain(recipe),
            "pieces": pieces,
            "private": bool(sls and sls.render.read_secrets),
            "watches": state.addresses(lowstate.WATCHING),
            "gates": state.addresses(lowstate.GATING),
        }

    def describe_all(self) -> list[dict[str, Any]]:
        return [self.describe(state) for state in self.states]
