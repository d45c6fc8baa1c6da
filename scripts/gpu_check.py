"""Plants known causes on a GPU, and fails unless tracegap attributes each rightly.

It needs only a tracegap binary and Python's standard library. Any other flag,
such as --rounds 10, is passed to `tracegap compare`.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A stall's bucket must move by its length, give or take this share.
STALL_TOLERANCE = 0.25

# These findings are wrong wherever they were not planted.
NEVER_BY_CHANCE = {"different-work", "unsynced-timer", "unequal-timers"}


@dataclass(frozen=True)
class Plant:
    """Two runners, of which the second has the fault."""

    name: str
    sound: str
    faulty: str
    causes: tuple[str, ...] = ()  # any of these is right; with none, no gap is planted
    findings: tuple[str, ...] = ()  # all of these are due
    stall_ms: int = 0


def plants(runtime: str, gpu: bool) -> Iterator[Plant]:
    """List what can be planted with the runner python-eager or torch."""
    is_torch = runtime == "torch"
    prefix = "torch" if is_torch else "tensorflow"
    # A batch keeps a GPU busy for longer than its kernels take to launch.
    busy = f"{runtime}:batch={64 if gpu else 1}"

    yield Plant(
        f"{prefix}-deeper-model",
        busy,
        f"{busy},model=resnet50",
        causes=("compute",),
        findings=("different-work",),
    )
    stall = 20 if gpu else 300
    yield Plant(
        f"{prefix}-host-stall",
        runtime,
        f"{runtime}:stall={stall}",
        causes=("idle" if gpu else "host",),
        stall_ms=stall,
    )
    if gpu or not is_torch:
        queued = f"{busy},model=resnet50,input=device" if gpu else f"{busy},async=true"
        yield Plant(
            f"{prefix}-unsynced-timer",
            queued,
            f"{queued},timer=call",
            findings=("unsynced-timer", "unequal-timers"),
        )
    if gpu and is_torch:
        yield Plant(
            "torch-pageable-input",
            "torch:batch=64,input=pinned",
            "torch:batch=64",
            causes=("memcpy",),
            findings=("pageable-copy",),
        )
        # Where tracing costs more than the gap, only overhead can be named.
        yield Plant(
            "torch-no-cuda-graph",
            "torch:input=device,graph=true",
            "torch:input=device",
            causes=("launch", "overhead"),
            findings=("launch-bound",),
        )


def faults(plant: Plant, diff: dict[str, Any]) -> Iterator[str]:
    """List what is wrong with the report on a plant."""
    verdict, cause = diff["verdict"], diff["cause"]
    if plant.causes and (verdict != "slower" or cause not in plant.causes):
        due = " or ".join(plant.causes)
        yield f"got {verdict} with cause {cause}, not slower with cause {due}"
    of_faulty = {f["id"] for f in diff["findings"] if f.get("side") != "a"}
    for missing in sorted(set(plant.findings) - of_faulty):
        yield f"no {missing} finding"
    for f in diff["findings"]:
        planted = f["id"] in plant.findings and f.get("side") != "a"
        if f["id"] in NEVER_BY_CHANCE and not planted:
            yield f"a false {f['id']} finding"
    if plant.stall_ms:
        moved = diff["gap"]["buckets"][plant.causes[0]] / 1e6
        if abs(moved - plant.stall_ms) > STALL_TOLERANCE * plant.stall_ms:
            yield f"{plant.causes[0]} moved by {moved:.1f} ms, not {plant.stall_ms}"
    if diff["outputs_match"] is False:
        yield "the outputs differ"


def lacking(tracegap: str, flags: list[str]) -> dict[str, str]:
    """Return what `tracegap doctor` misses, and why."""
    out = subprocess.check_output([tracegap, "doctor", *flags], text=True)
    rows = (line.split(maxsplit=2) for line in out.splitlines())
    return {row[0]: row[2] for row in rows if row[1:2] == ["missing"]}


def check(plant: Plant, compare: list[str]) -> bool:
    command = [*compare, plant.sound, plant.faulty]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        wrong, saw = [f"tracegap exited with {done.returncode}"], ""
    else:
        (diff,) = json.loads(done.stdout)["diffs"]
        wrong = list(faults(plant, diff))
        ids = " ".join(f["id"] for f in diff["findings"]) or "none"
        gap = diff["gap"]["wall_ns"] / 1e6
        saw = f" (gap {gap:+.2f} ms, cause {diff['cause']}, findings {ids})"
    result = f"FAIL {plant.name}: {'; '.join(wrong)}" if wrong else f"ok   {plant.name}"
    print(result + saw, flush=True)
    return not wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("tracegap", help="the binary")
    add("--python", help="one with the runtimes (default: tracegap's, else this one)")
    add("--only", default="", help="plant only the causes whose names hold this")
    add("--save", type=Path, help="keep the bundles in this folder")
    add("--cpu", action="store_true", help="plant what can be without a GPU")
    args, passed_on = parser.parse_known_args()

    choices = [["--python", args.python or sys.executable]]
    if not args.python:
        choices.insert(0, [])
    found = [(flags, lacking(args.tracegap, flags)) for flags in choices]
    if "gpu" in found[0][1] and not args.cpu:
        sys.exit("gpu-check: nvidia-smi finds no GPU, so nothing was checked")

    compare = [args.tracegap, "compare", "--model=resnet18", "--format=json"]
    compare += passed_on if args.cpu else [*passed_on, "--require-gpu"]
    results = []
    for runtime in ("python-eager", "torch"):
        flags = next((flags for flags, lacks in found if runtime not in lacks), None)
        if flags is None:
            print(f"skip {runtime}: {found[-1][1][runtime]}", flush=True)
            continue
        for plant in plants(runtime, gpu=not args.cpu):
            if args.only in plant.name:
                save = [f"--save={args.save / plant.name}"] if args.save else []
                results.append(check(plant, compare + flags + save))
    if not results:
        sys.exit("gpu-check: nothing was checked; it needs TensorFlow or PyTorch")
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"gpu-check: {error}")
