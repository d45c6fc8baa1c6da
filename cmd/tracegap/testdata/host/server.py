"""A server that calls a model for each connection to the socket `requests`.

It counts its starts in the file `starts`. Each start also leaves a daemon
behind, in a session of its own.
"""

import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime as ort

with Path("starts").open("a") as starts:
    starts.write("start\n")
subprocess.Popen(
    ["sleep", "86400"],
    start_new_session=True,
    stdout=subprocess.DEVNULL,
    stderr=subprocess.DEVNULL,
)
session = ort.InferenceSession(sys.argv[1])
feeds = {"x": np.ones((1, 4), dtype=np.float32), "ids": np.arange(6)}
Path("requests").unlink(missing_ok=True)
listener = socket.socket(socket.AF_UNIX)
listener.bind("requests")
listener.listen()
while True:
    connection, _ = listener.accept()
    for _ in range(30):
        session.run(None, feeds)
    connection.close()
