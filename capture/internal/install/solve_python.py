"""List the conda-forge packages that make up a Python for a Linux host.

Arguments: VERSION PLATFORM GLIBC SCRATCH. Each line of output is "package SHA256 URL".
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def solve(version: str, platform: str, glibc: str, scratch: Path) -> None:
    # conda and mamba take a mirror from the same variable.
    server = os.environ.get("CONDA_CHANNEL_ALIAS") or "https://conda.anaconda.org"
    host = {"__unix": "0", "__linux": "3.10", "__glibc": glibc}
    records = await rattler.solve(
        [server.rstrip("/") + "/conda-forge"],
        [f"python {version}.* *_cpython"],
        gateway=rattler.Gateway(cache_dir=scratch / "index"),
        platforms=[platform, "noarch"],
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(value), "0"
            )
            for name, value in host.items()
        ],
    )
    for record in records:
        print("package", record.sha256.hex(), record.url, flush=True)


if __name__ == "__main__":
    asyncio.run(solve(sys.argv[1], sys.argv[2], sys.argv[3], Path(sys.argv[4])))
    # Skip the interpreter's shutdown, during which rattler's threads may still run.
    os._exit(0)
