"""Builds Salt's options from the master's configuration and fleetdiff's settings."""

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


def _in_checkout(settings: Options, folder: str) -> str:
    """Moves a path of the master's into the checkout, which without a sandbox lies elsewhere."""
    path = os.path.normpath(os.path.join(settings["mount"], folder))
    if os.path.commonpath([path, settings["mount"]]) != settings["mount"]:
        return path
    return os.path.normpath(os.path.join(settings["checkout"], os.path.relpath(path, settings["mount"])))


def _roots(settings: Options, options: Options, key: str, default: str) -> dict[str, list[str]]:
    roots = dict(settings[key]) or options.get(key) or {"base": [default]}
    if not isinstance(roots, dict) or not all(isinstance(folders, list) for folders in roots.values()):
        raise SettingsError(f"`{key}` must map each environment to a list of folders")
    return {str(env): [_in_checkout(settings, str(folder)) for folder in folders] for env, folders in roots.items()}


def _paths_in(arguments: Any) -> list[str]:
    """Returns the paths among an ext_pillar's arguments, each up to the first part that varies."""
    if isinstance(arguments, dict):
        arguments = [*arguments, *arguments.values()]
    if isinstance(arguments, list):
        return [path for argument in arguments for path in _paths_in(argument)]
    words = [word.strip("'\"") for word in re.split(r"[\s=]+", str(arguments))]
    return [re.sub(r"/[^/]*[%{*$].*", "", word) for word in words if "/" in word and ":" not in word]


def _split_ext_pillars(settings: Options, options: Options) -> tuple[list[Any], dict[str, list[str]]]:
    """Returns the sources to run, and the paths that each of the others is given."""
    kept = []
    skipped: dict[str, list[str]] = {}
    for source in options.get("ext_pillar") or []:
        for name, arguments in source.items() if isinstance(source, dict) else [(source, None)]:
            if name in settings["ext_pillars"]:
                kept.append({name: arguments})
            elif name not in (options.get("exclude_ext_pillar") or []):
                skipped.setdefault(str(name), []).extend(_in_checkout(settings, path) for path in _paths_in(arguments))
    return kept, skipped


def _module_dirs(settings: Options, options: Options, file_roots: dict[str, list[str]]) -> Options:
    """Points Salt at custom modules where they lie, in place of saltutil.sync_all."""
    found = {}
    for kind, option in MODULE_OPTIONS.items():
        folders = [*(options.get(option) or []), *(f"{root}/_{kind}" for root in file_roots.get("base", []))]
        if options.get("extension_modules"):
            folders.append(f"{options['extension_modules']}/{kind}")
        found[option] = [_in_checkout(settings, folder) for folder in folders]
    found["render_dirs"].insert(0, RENDERERS)
    return found


def build(settings: Options, minion: str, scratch: str) -> tuple[Options, dict[str, list[str]]]:
    """Returns the options for one minion, and the ext_pillars that they leave out."""
    options = _read_master_config(settings) | settings["options"]
    ext_pillars, skipped = _split_ext_pillars(settings, options)
    pillar_roots = _roots(settings, options, "pillar_roots", "pillar")
    file_roots = _roots(settings, options, "file_roots", "salt")
    options |= _module_dirs(settings, options, file_roots)
    private = {key: os.path.join(scratch, key) for key in ("cachedir", "pki_dir", "sock_dir", "extension_modules")}
    options |= FIXED | private
    options |= {
        "id": minion,
        "root_dir": "/",
        "conf_file": os.path.join(scratch, "minion"),
        "ext_pillar": ext_pillars,
        "pillar_roots": pillar_roots,
        "file_roots": file_roots,
    }
    return salt.config.apply_minion_config(options, minion_id=minion), skipped
