"""Writing locks, which hold versions and hashes but no download address.

`python -m tare.environments.locks FOLDER...` locks each `requirements.in` and `package.json`.
"""

import json
import sys
from pathlib import Path

from tare.environments import installers
from tare.environments.packages import node_runtime, python_runtime


def lock(folder: Path) -> None:
    if (folder / "requirements.in").exists():
        installers.uv(
            "pip", "compile", "--universal", "--generate-hashes", "--no-header", "--no-annotate",
            "--python", python_runtime(), "--python-version=3.12",
            "--output-file=requirements.txt", "requirements.in", cwd=folder,
        )  # fmt: skip
    if (folder / "package.json").exists():
        installers.npm(node_runtime(), "install", "--package-lock-only", cwd=folder)
        add_macos_binaries(folder / "package-lock.json")


def add_macos_binaries(path: Path) -> None:
    """npm silently leaves out a platform's package that its registry lacks. Pin its version."""
    document = json.loads(path.read_text())
    packages = document["packages"]
    for package in list(packages.values()):
        for name, version in package.get("optionalDependencies", {}).items():
            stem, darwin, _ = name.partition("darwin-arm64")
            linux = f"node_modules/{stem}linux-x64"
            for place in [x for x in packages if darwin and linux in x]:
                entry = {"version": version, "cpu": ["arm64"], "optional": True, "os": ["darwin"]}
                packages.setdefault(f"{place.rpartition(linux)[0]}node_modules/{name}", entry)
    path.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        lock(Path(name))
