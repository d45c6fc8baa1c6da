"""Run `pip download` for another host. Arguments: PYTHON_VERSION PROCESSOR ARG...

pip's --python-version and --platform choose among a package's wheels. But pip still
evaluates the conditions on dependencies, such as `python_version < "3.12"`, for the
interpreter that runs it, and has no option for that. So this script replaces those
values. That relies on pip's internals, and tracegap pins pip's version.
"""

import importlib
import runpy
import sys


def evaluate_markers_for(version: str, processor: str) -> None:
    markers = importlib.import_module("pip._vendor.packaging.markers")
    host = {
        **markers.default_environment(),
        "implementation_name": "cpython",
        "implementation_version": version + ".0",
        "os_name": "posix",
        "platform_machine": processor,
        "platform_python_implementation": "CPython",
        "platform_system": "Linux",
        "python_full_version": version + ".0",
        "python_version": version,
        "sys_platform": "linux",
    }
    vars(markers)["default_environment"] = host.copy


if __name__ == "__main__":
    evaluate_markers_for(sys.argv[1], sys.argv[2])
    sys.argv = ["pip", "download", *sys.argv[3:]]
    runpy.run_module("pip", run_name="__main__")
