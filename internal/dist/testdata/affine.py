"""Usage: affine.py MODEL. Calls capture/testdata/affine.onnx 30 times."""

import sys

import numpy as np
import onnxruntime as ort

session = ort.InferenceSession(sys.argv[1])
for _ in range(30):
    session.run(None, {"x": np.ones([2, 4], np.float32), "ids": np.arange(6)})
