"""A digest of any Python object, which changes whenever what the object computes may change.

- rejbench's own code counts by its source, with all that it imports.
- An installed library counts by the sizes and dates of its files.
- A user's code counts as it is loaded, with the values that it refers to, so that closures and
  notebook cells count too. Its file counts as well, with the user's files that this imports.
- Any other object counts by what pickle would save of it.
"""

import copyreg
import dis
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from rejbench.arrays import as_array
from rejbench.methods.registry import BUILT_IN_MODULES
from rejbench.runner.modules import CACHED_FUNCTION, is_users, library_digest, users_sources
from rejbench.storage.code import code_digest, edited_since_loading, imported_by, is_ours
from rejbench.storage.digests import array_digest, digest, file_digest

_REGISTRY = "rejbench.methods.registry"
_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes)
_CLASS_BOOKKEEPING = {
    "__annotations__",
    "__dataclass_fields__",
    "__dataclass_params__",
    "__dict__",
    "__doc__",
    "__firstlineno__",
    "__module__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
}


class Fingerprint(NamedTuple):
    digest: str  # empty where the object cannot be described
    modules: frozenset[str]  # our modules, and the libraries, that it uses
    texts: frozenset[str] = frozenset()  # its strings and paths, which may name files

    @property
    def is_reliable(self) -> bool:
        return bool(self.digest) and not edited_since_loading(self.modules)


def fingerprint(*things: Any) -> Fingerprint:
    walk = _Walk()
    try:
        return Fingerprint(walk.digest(things), frozenset(walk.modules), frozenset(walk.texts))
    except Exception:  # it holds a lock, an open file or the like, and each fails in its own way
        return Fingerprint("", frozenset(walk.modules))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """With those of the functions and comprehensions inside it."""
    for instruction in dis.get_instructions(code):
        yield instruction
        if isinstance(instruction.argval, CodeType):
            yield from _instructions(instruction.argval)


def _imported_while_running(steps: list[dis.Instruction], package: str) -> Iterator[ModuleType]:
    """The modules that a function's own import statements, or `import_module`, would load."""
    names, constants = [], [step.argval for step in steps if step.opname.startswith("LOAD_")]
    steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            level, members = steps[place - 2].argval, steps[place - 1].argval
            module = "." * level + step.argval
            separator = "." if step.argval else ""
            names += [module, *(module + separator + member for member in members or ())]
    if any(step.argval in ("import_module", "__import__") for step in steps):
        names += [name for name in constants if isinstance(name, str) and name in sys.modules]
    for name in names:
        # A failing import fails again in the run, where it is reported.
        with suppress(Exception, SystemExit):
            yield import_module(name, package)


def _environment_read(steps: list[dis.Instruction], values: list) -> dict[str, str | None]:
    """`values` are those of the function's globals and closure."""
    if not any(step.argval in ("environ", "getenv") for step in steps):
        return {}
    names = [step.argval for step in steps if step.opname == "LOAD_CONST"] + values
    return {name: os.environ.get(name) for name in names if isinstance(name, str)}


def _importable_home(thing: Any) -> ModuleType | None:
    """The library's or rejbench's module in which this function or class has its own name."""
    module = sys.modules.get(getattr(thing, "__module__", None) or "")
    found = module
    for name in getattr(thing, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return module if module and found is thing and not is_users(module) else None


class _Walk:
    def __init__(self) -> None:
        self.modules: set[str] = set()
        self.texts: set[str] = set()
        # By id. Each object is kept, so that its id is not given to another.
        self._seen: dict[int, tuple[Any, str]] = {}

    def digest(self, thing: Any) -> str:
        if isinstance(thing, (str, Path)):
            self.texts.add(str(thing))
        if type(thing) in _PLAIN:
            return repr(thing)
        if id(thing) not in self._seen:
            self._seen[id(thing)] = thing, f"cycle {len(self._seen)}"
            parts = [self.digest(part) for part in self._parts(thing)]
            self._seen[id(thing)] = thing, digest(type(thing).__name__, parts)
        return self._seen[id(thing)][1]

    def _parts(self, thing: Any) -> Any:
        if type(thing) in (list, tuple):
            return thing
        if type(thing) in (dict, MappingProxyType):
            return [part for item in thing.items() for part in item]
        if type(thing) in (set, frozenset):
            return sorted(map(self.digest, sorted(thing, key=repr)))
        if type(thing) in (np.ndarray, np.memmap):
            is_objects = thing.dtype.hasobject
            return [thing.shape, thing.tolist()] if is_objects else [array_digest(thing)]
        if isinstance(thing, ModuleType):
            return self._module(thing)
        if callable(thing) and (home := _importable_home(thing)):
            return [home, thing.__qualname__]
        if isinstance(thing, FunctionType):
            return self._function(thing)
        if isinstance(thing, type):
            return self._class(thing)
        if isinstance(thing, CodeType):
            # dis leaves out some constants, such as the names of a call's keywords.
            steps = [
                (
                    step.opname,
                    thing.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval,
                )
                for step in dis.get_instructions(thing)
            ]
            arguments = thing.co_argcount, thing.co_kwonlyargcount, thing.co_varnames
            return [steps, arguments, thing.co_exceptiontable]
        return self._object(thing)

    def _module(self, module: ModuleType) -> list:
        name = module.__name__
        if is_ours(name):
            # The registry imports the built-in methods by name, which the source does not show.
            loaded = [name, *BUILT_IN_MODULES] if _REGISTRY in imported_by(name) else [name]
            self.modules.update(*map(imported_by, loaded))
            return list(map(code_digest, loaded))
        if not is_users(module):
            self.modules.add(name.partition(".")[0])
            return [name, library_digest(name.partition(".")[0])]
        file = vars(module).get("__file__") or ".py"
        if not file.endswith(".py"):  # compiled
            return [file_digest(Path(file))]
        members = {key: value for key, value in vars(module).items() if not key.startswith("__")}
        return [members, users_sources(vars(module))]

    def _function(self, function: FunctionType) -> list:
        space = function.__globals__
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        own = [function.__name__, function.__code__, closure, vars(function)]
        own += [function.__defaults__, function.__kwdefaults__]
        home = sys.modules.get(space.get("__name__", ""))
        if home and vars(home) is space and not is_users(home):
            return [home, *own]
        steps = list(_instructions(function.__code__))
        names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        used = {name: space[name] for name in names if name in space}
        imported = list(_imported_while_running(steps, space.get("__package__") or ""))
        environment = _environment_read(steps, [*used.values(), *closure])
        return [*own, used, imported, environment, users_sources(space)]

    def _class(self, kind: type) -> list:
        members = {k: value for k, value in vars(kind).items() if k not in _CLASS_BOOKKEEPING}
        return [kind.__name__, kind.__bases__, members]

    def _object(self, thing: Any) -> list:
        """What pickle saves, with a few kinds that it refuses or does not save alike each time."""
        if isinstance(thing, property):
            return [thing.fget, thing.fset]
        if isinstance(thing, cached_property):
            return [thing.func]
        if isinstance(thing, (staticmethod, classmethod, CACHED_FUNCTION)):
            return [thing.__wrapped__]
        if "torch" in sys.modules and isinstance(thing, sys.modules["torch"].Tensor):
            return [type(thing), str(thing.dtype), thing.requires_grad, as_array(thing)]
        reducer = copyreg.dispatch_table.get(type(thing))
        saved = reducer(thing) if reducer else thing.__reduce_ex__(4)
        if isinstance(saved, str):  # the name of a global
            return [type(thing), saved]
        # Pickle's fourth and fifth parts are iterators, over a list's and a mapping's items.
        items = [list(part or ()) for part in saved[3:5]]
        # A method that names a language model depends on what that name stands for.
        revision = thing._model_revision() if hasattr(type(thing), "_model_revision") else ""
        return [type(thing), saved[:3], items, revision]
