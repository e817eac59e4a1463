"""Decides who answers each call of an execution function.

A pillar is rendered on the master, for which the sandbox stands in. States are rendered on the minion, so there only
what needs no machine really runs. The rest is answered by a stub, by the grains, by the fleet, or with a placeholder.
"""

import contextlib
import copy
import os
import re
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import salt.loader.lazy
import salt.utils.templates
import salt.utils.versions

from fileserver import FileServer
from findings import Findings
from from_grains import FromGrains
from mine import Mine
from options import Options
from own_modules import loads_as
from placeholders import placeholder

PURE = re.compile(
    r"(config|defaults|grains|jinja|log|match|netaddress|out|pillar|random|salt_version|slsutil|test)\.\w+"
    r"|hashutil\.(?!\w*file$)\w+"
    r"|cp\.(cache_(file|files|dir)|envs|get_(file_str|template|url)|hash_file|list_(master|master_dirs))"
    r"|file\.(apply_template_on_contents|basename|dirname|join|normpath|pardir)"
    r"|network\.(calc_net|convert_cidr|ip_in_subnet|iphexval|is_loopback|is_private|reverse_ip)"
)
# What not even the master could answer by itself.
NEEDS_FLEET = re.compile(r"(mine|publish)\.\w+|saltutil\.(runner|wheel|cmd)")
# Salt's modules that are not called like their files.
VIRTUAL = {"cmd", "group", "ip", "lowpkg", "lvm", "pkg", "service", "shadow", "sys", "sysctl", "user"}

Function = Callable[..., Any]
Loader = salt.loader.lazy.LazyLoader


def _comes_with_salt(loader: Any, module: str) -> bool:
    return module in VIRTUAL or os.path.exists(f"{loader.module_dirs[-1]}/{module}.py")


class Calls:
    def __init__(self, opts: Options, stubs: Options, findings: Findings, files: FileServer, mine: Mine) -> None:
        self.opts = opts
        self.stubs = stubs
        self.findings = findings
        self.mine = mine
        self.on_minion = False
        self.from_grains = FromGrains(opts["grains"], findings.cannot_answer).functions()
        self.replaced: dict[str, Function] = {
            "mine.get": mine.get,
            "saltutil.runner": self.runner,
            "pkg.version_cmp": lambda a, b, **_: salt.utils.versions.version_cmp(str(a), str(b)),
            "cp.list_states": lambda saltenv=None: files.all_states(saltenv or opts["saltenv"] or "base"),
            # Salt's own list all files, which would make each an input.
            "slsutil.file_exists": lambda path, saltenv="base": bool(files.find(path, saltenv)),
            "slsutil.dir_exists": lambda path, saltenv="base": files.has_folder(path, saltenv),
        }

    def stub(self, name: str) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            asked = {name: self.findings.plain([*args, kwargs] if kwargs else args)}
            if asked not in self.findings.stubbed:
                self.findings.stubbed.append(asked)
            return copy.deepcopy(self.stubs[name])

        return call

    def unanswered(self, name: str) -> Function:
        def call(*_: Any, **__: Any) -> Any:
            self.findings.cannot_answer(name)
            return placeholder(name)

        return call

    def by_grains(self, name: str) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return self.from_grains[name](*args, **kwargs)
            except KeyError:
                return self.unanswered(name)()

        return call

    def runner(self, name: str, *args: Any, arg: Any = (), kwarg: Any = None, **kwargs: Any) -> Any:
        if name != "mine.get":
            return self.unanswered("saltutil.runner")()
        arguments = args[0] if args and isinstance(args[0], list) else arg or ()
        return self.mine.get(*arguments, **(kwarg or {}) | kwargs | {"on_master": True})

    def own_files(self, loader: Any, module: str) -> list[str]:
        """Returns the loader's names for the tree's files that may provide a module."""
        folders = tuple(os.path.join(folder, "") for folder in self.opts["module_dirs"])
        own = {name: entry[0] for name, entry in loader.file_mapping.items() if entry[0].startswith(folders)}
        if module in own:
            return [module]
        if _comes_with_salt(loader, module):
            return []
        return [name for name, path in own.items() if loads_as(path, module)]

    def is_own(self, loader: Any, key: str) -> bool:
        """Loads the tree's module for a function, if it has one. A KeyError says that it is broken or lacks it."""
        module = key.partition(".")[0]
        names = self.own_files(loader, module)
        for name in names:
            self.findings.tracer.note(loader.file_mapping[name][0])
            if name not in loader.loaded_files:
                loader._load_module(name)
            # One that declines to load, or lacks a library, may well work on the minion.
            if isinstance(loader.missing_modules.get(name), (SyntaxError, NameError)):
                raise KeyError(key)
        if names and key in loader._dict:
            return True
        if module in names and module in loader.loaded_modules and not _comes_with_salt(loader, module):
            raise KeyError(key)
        return False

    def replacement(self, loader: Any, key: str) -> Function | None:
        if key in self.stubs:
            return self.stub(key)
        if key in self.replaced:
            return self.replaced[key]
        if key in self.from_grains:
            return self.by_grains(key)
        if NEEDS_FLEET.fullmatch(key):
            return self.unanswered(key)
        if not self.on_minion or PURE.fullmatch(key) or self.is_own(loader, key):
            return None
        return self.unanswered(key)

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        tracer = self.findings.tracer
        get_function, load_module = Loader.__getitem__, Loader._load_module
        get_module = salt.utils.templates.AliasedLoader.__getattr__
        stubbed_modules = {name.partition(".")[0] for name in self.stubs}

        def function(loader: Any, key: Any) -> Any:
            is_function = loader.tag == "module" and isinstance(key, str) and "." in key
            return is_function and self.replacement(loader, key) or get_function(loader, key)

        def module(aliased: Any, name: str) -> Any:
            """Serves salt.module.function(), without loading the module."""
            is_module = name.isidentifier() and not name.startswith("_") and not hasattr(Loader, name)
            if is_module and (self.on_minion or name in stubbed_modules):
                return salt.loader.lazy.LoadedMod(name, aliased.wrapped)
            return get_module(aliased, name)

        def load(loader: Any, name: str) -> Any:
            is_builtin = not loader.file_mapping[name][0].startswith((tracer.root, *tracer.external))
            was_loading, tracer.loading = tracer.loading, is_builtin
            try:
                return load_module(loader, name)
            finally:
                tracer.loading = was_loading

        with (
            mock.patch.object(Loader, "__getitem__", function),
            mock.patch.object(Loader, "_load_module", load),
            mock.patch.object(salt.utils.templates.AliasedLoader, "__getattr__", module),
        ):
            yield
