"""Calls a model, prints its other arguments and its input, and exits with 7."""

import json
import sys

import numpy as np
import onnxruntime as ort

session = ort.InferenceSession(sys.argv[1])
for _ in range(30):
    session.run(None, {"x": np.ones((1, 4), dtype=np.float32), "ids": np.arange(6)})
print("called the model", file=sys.stderr, flush=True)
json.dump([*sys.argv[2:], sys.stdin.read()], sys.stdout)
sys.exit(7)
