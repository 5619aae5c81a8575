"""Results go to standard output, and everything else to standard error."""

import io
import sys
from collections.abc import Iterable
from typing import Any

import msgspec
from rich.console import Console, RenderableType

from lineal.views.terminal import message


def show(*parts: RenderableType, wrap: bool = True) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for part in parts:
        Console(highlight=False).print(part, soft_wrap=not wrap)


def show_json(record: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def show_messages(label: str, texts: Iterable[str]) -> None:
    for text in texts:
        Console(stderr=True).print(message(label, text), soft_wrap=True)


def show_error(error: Exception) -> None:
    text = str(error)
    if isinstance(error, MemoryError):
        text = f"There is not enough memory for this job. {text}"
    elif isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}."
    show_messages("error", [text])
