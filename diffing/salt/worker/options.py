"""Builds Salt's options from the master's configuration and fleetdiff's settings."""

import glob
import os
import re
from typing import Any

import salt.config
import salt.utils.yaml

Options = dict[str, Any]

HERE = os.path.dirname(os.path.abspath(__file__))
RENDERERS = os.path.join(HERE, "renderers")
MODULE_OPTIONS = {
    "modules": "module_dirs",
    "renderers": "render_dirs",
    "utils": "utils_dirs",
    "pillar": "pillar_dirs",
    "matchers": "matchers_dirs",
    "grains": "grains_dirs",
    "states": "states_dirs",
    "serializers": "serializers_dirs",
}

# What keeps Salt local, quiet and without memory, whatever the master's configuration says.
FIXED: Options = {
    "file_client": "local",
    "use_master_when_local": False,
    "fileserver_backend": ["roots"],
    "fileserver_list_cache_time": 0,
    "__fs_update": True,  # or Salt would look at every file of the file roots
    "pillar_cache": False,
    "minion_data_cache": False,
    "pillar_opts": False,
    "pillar_safe_render_error": True,
    "enable_fqdns_grains": False,
    "metadata_server_grains": False,
    "exclude_ext_pillar": [],
    "master_tops": {},
    "state_auto_order": True,
    "__cli": "salt-minion",  # by which formulas tell how they are run
}
# Where a minion keeps its own files. They lie below the scratch folder, which reports leave out.
MINION_PATHS = {
    "cachedir": "/var/cache/salt/minion",
    "conf_file": "/etc/salt/minion",
    "extension_modules": "/var/cache/salt/minion/extmods",
    "pki_dir": "/etc/salt/pki/minion",
    "sock_dir": "/var/run/salt/minion",
}


class SettingsError(Exception):
    """The configuration cannot be used. The text is safe to show."""


def _read_master_config(settings: Options) -> Options:
    """Reads the listed files and folders of *.conf files; later ones win key by key, as on a master."""
    options: Options = {}
    for name in settings["master_config"]:
        path = os.path.join(settings["checkout"], name)
        if os.path.isdir(path):
            names = [os.path.join(name, entry) for entry in sorted(os.listdir(path)) if entry.endswith(".conf")]
        else:
            names = [name]
        for name in names:
            try:
                with open(os.path.join(settings["checkout"], name), encoding="utf-8") as file:
                    options.update(salt.utils.yaml.safe_load(file) or {})
            except OSError:
                raise SettingsError(f"the master's configuration `{name}` does not exist") from None
            except (salt.utils.yaml.YAMLError, TypeError, ValueError):
                raise SettingsError(f"the master's configuration `{name}` is not a YAML map") from None
    return options


def _within(folder: str, path: str) -> bool:
    return os.path.commonpath([folder, path]) == folder


def in_checkout(settings: Options, folder: str) -> str:
    """Moves a path of the master's to where its files are, which without a sandbox is elsewhere."""
    path = os.path.normpath(os.path.join(settings["mount"], folder))
    places = {one["path"]: one["folder"] for one in settings["repositories"]}
    places[settings["mount"]] = settings["checkout"]
    place = max((place for place in places if _within(place, path)), key=len, default="")
    return os.path.normpath(os.path.join(places[place], os.path.relpath(path, place))) if place else path


def _roots(settings: Options, options: Options, key: str, default: str) -> dict[str, list[str]]:
    roots = dict(settings[key]) or options.get(key) or {"base": [default]}
    if not isinstance(roots, dict) or not all(isinstance(folders, list) for folders in roots.values()):
        raise SettingsError(f"`{key}` must map each environment to a list of folders")

    def expand(folder: Any) -> list[str]:
        path = in_checkout(settings, str(folder))
        return sorted(glob.glob(path)) if glob.has_magic(path) else [path]

    return {str(env): [path for folder in folders for path in expand(folder)] for env, folders in roots.items()}


def folders_of(roots: dict[str, list[str]]) -> list[str]:
    """Returns the folders of all environments, the base's first, each up to the part that varies."""
    folders = [*roots.get("base", []), *(root for own in roots.values() for root in own)]
    return list(dict.fromkeys(os.path.normpath(root.partition("__env__")[0]) for root in folders))


def granted_roots(settings: Options, opts: Options) -> dict[str, str]:
    """Maps the roots, and parts of roots, that the operator grants to where they are here."""
    found, checkout = {}, settings["checkout"]
    roots = folders_of(opts["pillar_roots"]) + folders_of(opts["file_roots"])
    for path in settings["granted"]:
        folder = in_checkout(settings, path)
        if _within(checkout, folder) and folder != checkout:
            found[path] = folder
        for root in (root for root in roots if not _within(checkout, root)):
            if _within(path, root) or _within(root, path):
                found[max(path, root, key=len)] = max(path, root, key=len)
    return found


def linked_pillars(settings: Options, opts: Options) -> list[str]:
    """Returns the parts of the pillar roots that the repository has only through a symlink to a granted path."""
    linked = [os.path.join(settings["checkout"], path) for path in settings["linked"]]
    pairs = ((link, root) for link in linked for root in folders_of(opts["pillar_roots"]))
    return [max(link, root, key=len) for link, root in pairs if _within(link, root) or _within(root, link)]


def check_roots(settings: Options, opts: Options, *, has_inventory: bool) -> None:
    def exists(key: str) -> bool:
        return any(map(os.path.isdir, folders_of(opts[key])))

    needs_pillar = opts["names_pillar_roots"] or not (has_inventory or exists("file_roots"))
    if needs_pillar and not exists("pillar_roots"):
        raise SettingsError("no folder of `pillar_roots` exists; set `salt.pillar_roots` or `salt.mount`")
    for key in ("pillar_roots", "file_roots"):
        for root in folders_of(opts[key]):
            if settings[key] and not _within(settings["checkout"], root) and not os.path.isdir(root):
                raise SettingsError(f"`{root}` of `salt.{key}` is not there; the operator has to grant it")


def paths_in(arguments: Any) -> list[str]:
    """Returns the paths among an ext_pillar's arguments, each up to the first part that varies."""
    if isinstance(arguments, dict):
        arguments = [*arguments, *arguments.values()]
    if isinstance(arguments, list):
        return [path for argument in arguments for path in paths_in(argument)]
    words = [word.strip("'\"") for word in re.split(r"[\s=]+", str(arguments))]
    return [re.sub(r"/[^/]*[%{*$].*", "", word) for word in words if "/" in word and ":" not in word]


def _moved(settings: Options, arguments: Any) -> Any:
    """Returns an ext_pillar's arguments with the master's paths in them moved."""
    if isinstance(arguments, dict):
        return {key: _moved(settings, value) for key, value in arguments.items()}
    if isinstance(arguments, list):
        return [_moved(settings, value) for value in arguments]
    is_path = isinstance(arguments, str) and arguments.startswith("/")
    moved = in_checkout(settings, arguments) if is_path else arguments
    return moved if is_path and moved != os.path.normpath(arguments) else arguments


def _ext_pillars(settings: Options, options: Options) -> list[Any]:
    sources = []
    for source in options.get("ext_pillar") or []:
        for name, arguments in source.items() if isinstance(source, dict) else [(source, None)]:
            if name in settings["ext_pillars"] or name not in (options.get("exclude_ext_pillar") or []):
                sources.append({str(name): _moved(settings, arguments)})
    return sources


def _module_dirs(settings: Options, options: Options, file_roots: dict[str, list[str]]) -> Options:
    """Points Salt at custom modules where they lie, in place of saltutil.sync_all."""
    extensions = options.get("extension_modules")
    if extensions and _within(settings["mount"], rooted := os.path.join(options.get("root_dir", "/"), extensions)):
        extensions = rooted
    found = {}
    for kind, option in MODULE_OPTIONS.items():
        found[option] = [in_checkout(settings, folder) for folder in options.get(option) or []]
        found[option] += [f"{root}/_{kind}" for root in folders_of(file_roots)]
        if extensions:
            found[option].append(in_checkout(settings, f"{extensions}/{kind}"))
    found["code_dirs"] = folders_of(file_roots) + [folder for folders in found.values() for folder in folders]
    found["render_dirs"].insert(0, RENDERERS)
    return found


def build(settings: Options, minion: str, scratch: str) -> Options:
    """Returns the options for one minion. A few, such as code_dirs, are not Salt's but the worker's."""
    options = _read_master_config(settings) | settings["options"]
    file_roots = _roots(settings, options, "file_roots", "salt")
    own = {
        "id": minion,
        "root_dir": "/",
        "ext_pillar": _ext_pillars(settings, options),
        "pillar_roots": _roots(settings, options, "pillar_roots", "pillar"),
        "file_roots": file_roots,
        "names_pillar_roots": bool(settings["pillar_roots"] or options.get("pillar_roots")),
        "listed_ext_pillars": settings["ext_pillars"],
        "skipped_tops": [name for name in options.get("master_tops") or () if name != "reclass"],
    }
    options |= _module_dirs(settings, options, file_roots) | FIXED | own
    options |= {key: scratch + path for key, path in MINION_PATHS.items()}
    return dict(salt.config.apply_minion_config(options, minion_id=minion))
