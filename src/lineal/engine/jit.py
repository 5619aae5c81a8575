"""How loops are compiled: once per installation, and without the interpreter lock."""

import contextlib
import functools
import gc
import hashlib
import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload_method, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# These two let sums vectorise. The other fast-math flags would hide NaN and infinity.
_VECTORISE = {"reassoc", "contract"}
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls."""
    return _compile(function, fastmath=_VECTORISE)


def exact_kernel(function: Function) -> Function:
    """Compile a loop whose arithmetic must happen in the order written."""
    return _compile(function, fastmath=False)


def flat_kernel(function: Function) -> Function:
    """Compile a loop of many tiny calls as one body. It must not allocate an array.

    Counting references and passing tuples of arrays would cost more than such calls' arithmetic.
    """
    return _compile(function, fastmath=_VECTORISE, _nrt=False, forceinline=True)


def inlined(function: Function) -> Function:
    """Let kernels call a function, which stays plain Python for everyone else."""
    return cast(Function, register_jitable(fastmath=_VECTORISE, **_OPTIONS)(function))


def exact_inlined(function: Function) -> Function:
    """Like `inlined`, with arithmetic in the order written."""
    return cast(Function, register_jitable(fastmath=False, **_OPTIONS)(function))


def ordered_inlined(function: Function) -> Function:
    """Like `exact_inlined`, but products may be fused with sums, and no call remains."""
    options = {"fastmath": {"contract"}, "forceinline": True, **_OPTIONS}
    return cast(Function, register_jitable(**options)(function))


def never_inlined(function: Function) -> Function:
    """Let kernels call a long function, without compiling a copy at each use."""
    return cast(Function, register_jitable(forceinline=False, **_OPTIONS)(function))


def inlined_methods(cls: Class) -> Class:
    """Let kernels call a NamedTuple's methods.

    Unlike a jitclass or a function argument, such a tuple can be cached on disk. It needs at
    least one field, and methods that share a name must share their parameter names.
    """
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            _overload(cls, name, method)
    return cls


_METHODS: dict[str, dict[type, Callable[..., Any]]] = {}


def _overload(cls: type, name: str, method: Callable[..., Any]) -> None:
    if name not in _METHODS:
        by_class = _METHODS[name] = {}

        def choose(self: Any, *_: Any) -> Callable[..., Any] | None:
            return by_class.get(self.instance_class)

        choose.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
        options = {"fastmath": _VECTORISE, **_OPTIONS}
        overload_method(numba.types.BaseNamedTuple, name, jit_options=options, strict=False)(choose)
    _METHODS[name][cls] = method


def _compile(function: Function, fastmath: set[str] | bool, **options: bool) -> Function:
    # Numba notices edits to a kernel's own file only. Its cache files are named after the
    # kernel, so the name carries a digest of every file that may add code or constants to it.
    function.__qualname__ += f"_{_compiled_sources_digest()}"
    compiled = numba.njit(nogil=True, fastmath=fastmath, **_OPTIONS, **options)(function)
    compiled.compile = _collector_paused()(compiled.compile)
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in each process.
        compiled.enable_caching()
    return cast(Function, compiled)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes many lasting objects. Searching them for garbage adds a tenth to its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@functools.cache
def _compiled_sources_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if path.name == "arrays.py" or re.search(rb"numba|engine\.jit", source):
            digest.update(source)
    return digest.hexdigest()[:8]
