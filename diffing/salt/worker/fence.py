"""Keeps a tree's code from taking the sandbox for the machine that it would really run on.

This is for honest answers. What confines the code is the sandbox.
"""

import contextlib
import grp
import os
import platform
import pwd
import sys
import tempfile
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any
from unittest import mock

from tracing import LIBRARIES, Tracer, as_folders

ALWAYS_THERE = [*LIBRARIES, os.getcwd(), os.devnull, "/dev/urandom"]
STANDARD_LIBRARY = os.path.dirname(os.__file__)
# Code that looks around for its own needs.
MACHINERY = ("<frozen importlib", "/linecache.py", "/salt/loader/", "/salt/utils/platform.py", "/worker/fileserver.py")
# The loader's functions that only pass a call on.
PASSES_ON = {"__call__", "run", "_run_as"}
# Questions about the machine that raise no audit event.
QUESTIONS = {
    pwd: ("getpwnam", "getpwuid", "getpwall"),
    grp: ("getgrnam", "getgrgid", "getgrall"),
    os: ("uname", "cpu_count"),
    platform: ("uname",),
}


def _frames() -> Iterator[FrameType]:
    frame = sys._getframe().f_back
    while frame:
        if not frame.f_code.co_filename.endswith(("/worker/fence.py", "/worker/tracing.py")):
            yield frame
        frame = frame.f_back


class Fence:
    def __init__(self, tracer: Tracer, folders: list[str], refused: Callable[[str], None]) -> None:
        self.tracer = tracer
        self.folders = as_folders(*ALWAYS_THERE, tempfile.gettempdir(), *folders)
        self.refused = refused

    def is_in_tree(self, file: str) -> bool:
        return file == "<template>" or file.startswith((self.tracer.root, *self.tracer.external))

    def name_of(self, file: str) -> str:
        return self.tracer.relative(file) or os.path.basename(file)

    def asker(self) -> str | None:
        """Names the tree's Python file or the Jinja filter that asks, or returns None for the machinery."""
        name = "a template"
        for frame in _frames():
            file, function = frame.f_code.co_filename, frame.f_code.co_name
            if self.is_in_tree(file):
                is_python = "environment" not in frame.f_globals
                return self.name_of(file) if is_python else name
            if any(part in file for part in MACHINERY) and function not in PASSES_ON:
                return None
            if "/jinja2/" in file and name != "a template":
                break
            if "/salt/" in file and function not in PASSES_ON:
                name = function
        return name

    def check(self, path: str | None) -> None:
        if path is not None:
            path = os.path.join(os.path.abspath(path), "")
            if path.startswith(self.folders) or any(folder.startswith(path) for folder in self.folders):
                return
        if asker := self.asker():
            self.refuse(asker)
            raise PermissionError("only the real machine can answer that")

    def refuse(self, asker: str) -> None:
        self.tracer.refusals += 1
        self.refused(asker)

    def guarded(self, question: Callable[..., Any]) -> Callable[..., Any]:
        def ask(*args: Any) -> Any:
            self.tracer.ask_fence(None)
            return question(*args)

        return ask

    def without_environment(self) -> Any:
        """Salt reads variables all the time, so only the tree's own reads are refused."""
        read = type(os.environ).__getitem__

        def get(environment: Any, key: str) -> Any:
            files = (frame.f_code.co_filename for frame in _frames())
            file = next((file for file in files if file[0] != "<" and os.path.dirname(file) != STANDARD_LIBRARY), "")
            if self.is_in_tree(file):
                self.refuse(self.name_of(file))
                raise KeyError(key)
            return read(environment, key)

        return mock.patch.object(type(os.environ), "__getitem__", get)


@contextlib.contextmanager
def fenced(tracer: Tracer, folders: list[str], refused: Callable[[str], None]) -> Iterator[None]:
    """Refuses programs, the network and paths outside folders, and tells refused who asked."""
    fence = Fence(tracer, folders, refused)
    with contextlib.ExitStack() as patches:
        for module, names in QUESTIONS.items():
            for name in names:
                patches.enter_context(mock.patch.object(module, name, fence.guarded(getattr(module, name))))
        patches.enter_context(fence.without_environment())
        patches.enter_context(mock.patch.object(tracer, "fence", fence.check))
        yield
