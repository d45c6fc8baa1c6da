"""The child's side of the runner protocol, which docs/runners.md describes."""

from __future__ import annotations

import abc
import gc
import platform
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
NO_SPAN = nullcontext()


def reply(*fields: object) -> None:
    print("@tracegap", *fields, sep="\t")


def aligned_copy(array: Array) -> Array:
    """Copy an array to a 64-byte boundary, or TensorFlow would copy it again."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    offset = -memory.ctypes.data % 64
    copy: Array = np.ndarray(array.shape, array.dtype, memory, offset)
    copy[...] = array
    return copy


class Refusal(Exception):
    """A request that cannot be met, for a reason that needs no traceback."""


class Pauses:
    """Adds up what the cyclic garbage collector does."""

    def __init__(self) -> None:
        self.total_ns = self.count = self.began = 0
        gc.callbacks.append(self.note)

    def note(self, phase: str, _info: object) -> None:
        if phase == "start":
            self.began = time.perf_counter_ns()
        else:
            self.total_ns += time.perf_counter_ns() - self.began
            self.count += 1


class Runner(abc.ABC):
    """Times a model's phases. A subclass says how its runtime does each."""

    def __init__(self) -> None:
        self.options: dict[str, str] = {}
        self.inputs: dict[str, Array] = {}
        self.fetches: list[str] = []
        self.pauses = Pauses()

    @abc.abstractmethod
    def load(self, model: str, *settings: str) -> None:
        """Load the model, and reply with the runtime's version."""

    @abc.abstractmethod
    def call(self, feeds: Any) -> Any:
        """Call the model, and return when the runtime does."""

    @abc.abstractmethod
    def trace(self, path: str) -> None:
        """Run and report one iteration, leaving its raw trace at path."""

    def dtype(self, name: str) -> Any:
        """Return the NumPy type that goes by name."""
        return np.dtype(name)

    def stall(self) -> None:
        """Hold the host up for as long as the option stall says."""
        if milliseconds := self.options.get("stall"):
            time.sleep(int(milliseconds) / 1000)

    def prepare(self) -> Any:
        """Build a fresh input in one copy, as the other languages do."""
        return {name: aligned_copy(array) for name, array in self.inputs.items()}

    def read(self, results: Any) -> list[Array]:
        """Bring the results to the host."""
        return [np.asarray(result) for result in results]

    def fetch(self, results: Any) -> object:
        """Wait for the results, as the timed program does."""
        return self.read(results)

    def span(self, name: str) -> AbstractContextManager[object]:
        """Mark a part of an iteration in the runtime's trace, if one is wanted."""
        return NO_SPAN

    def iterate(self) -> Sequence[int]:
        """Make one call, and return the fields of its reply."""
        clock = time.perf_counter_ns
        paused, collections = self.pauses.total_ns, self.pauses.count
        unix = time.time_ns()
        start = clock()
        feeds = self.prepare()
        prepared = clock()
        with self.span("tracegap.call"):
            results = self.call(feeds)
            ran = clock()
            with self.span("tracegap.fetch"):
                arrays = self.fetch(results)
        fetched = clock()
        del feeds, results, arrays
        end = clock()
        phases = prepared - start, ran - prepared, fetched - ran, end - fetched
        collector = self.pauses.total_ns - paused, self.pauses.count - collections
        return (unix, *phases, *collector, 0)

    def handle(self, request: str, *args: str) -> None:
        if request == "option":
            self.options[args[0]] = args[1]
        elif request == "feed":
            name, dtype, shape, path = args
            dims = [int(n) for n in shape.split(",") if n]
            self.inputs[name] = np.fromfile(path, self.dtype(dtype)).reshape(dims)
        elif request == "fetch":
            self.fetches.append(args[0])
        elif request == "load":
            self.load(*args)
            reply("version", "python", platform.python_version())
        elif request == "run":
            # Report only after the last iteration, so that none is disturbed.
            for times in [self.iterate() for _ in range(int(args[0]))]:
                reply("iteration", *times)
        elif request == "trace":
            self.trace(args[0])
        elif request == "save":
            for i, array in enumerate(self.read(self.call(self.prepare()))):
                with open(f"{args[0]}{i}", "wb") as file:
                    file.write(array.tobytes())
                reply("output", ",".join(map(str, array.shape)))
        else:
            raise ValueError(f"unknown request {request!r}")

    def serve(self) -> None:
        for line in sys.stdin.buffer:
            try:
                text = line.decode("utf-8", "surrogateescape")
                self.handle(*text.rstrip("\r\n").split("\t"))
            except Refusal as refusal:
                reply("error", refusal)
            except Exception as error:  # noqa: BLE001 - the parent reports it
                traceback.print_exc()
                message = " ".join(str(error).split())
                reply("error", f"{type(error).__name__}: {message:.500}")
            else:
                reply("ok")
            sys.stdout.flush()
