"""The onnxruntime runner: an ONNX file in InferenceSession.run.

That call takes and returns host arrays, so it waits for a GPU by itself.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import onnxruntime as ort
from protocol import Runner, reply

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"

# A session's first run tunes kernels and plans its memory, and the second
# allocates that plan.
SETTLING_RUNS = 3


class OnnxRunner(Runner):
    def load(self, model: str, *settings: str) -> None:
        self.model, self.threads = model, int(settings[0])
        # Where CUDA's provider is a plug-in, it is listed only once its libraries load.
        if hasattr(ort, "preload_dlls"):  # from 1.21
            ort.preload_dlls()
        self.providers = [CUDA, CPU] if CUDA in ort.get_available_providers() else [CPU]
        self.open_session()
        reply("version", "onnxruntime", ort.__version__)

    def open_session(self, profile_prefix: str = "") -> None:
        """Replace the session, whose threads and GPU memory are freed first."""
        self.session: Any = None
        options = ort.SessionOptions()
        options.intra_op_num_threads = self.threads
        if profile_prefix:
            options.enable_profiling = True
            options.profile_file_prefix = profile_prefix
        # If CUDA cannot start, this settles for the CPU, which traces then show.
        self.session = ort.InferenceSession(self.model, options, self.providers)
        self.session.disable_fallback()  # or a failed run would move there too

    def call(self, feeds: Any) -> Any:
        return self.session.run(self.fetches, feeds)

    def trace(self, path: str) -> None:
        """Profile a new session, since a profile spans one from its start.

        The traced call is the profile's last run.
        """
        self.open_session(path)
        for _ in range(SETTLING_RUNS):
            self.iterate()
        times = self.iterate()
        Path(self.session.end_profiling()).rename(path)
        reply("iteration", *times)


if __name__ == "__main__":
    OnnxRunner().serve()
