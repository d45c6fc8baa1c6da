"""Sends server.py a request. From the server's third start on, it then hangs."""

import os
import socket
from pathlib import Path

connection = socket.socket(socket.AF_UNIX)
connection.connect("requests")
connection.recv(1)
if len(Path("starts").read_text().splitlines()) >= 3:
    os.execvp("sleep", ["hanging-load", "86400"])
