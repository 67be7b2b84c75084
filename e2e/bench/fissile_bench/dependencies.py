"""Downloads what the row `builds` installs. It runs before the benchmark, since the local cluster reaches no index."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from fissile_bench.cluster import Json

PYTHON = "pandas==2.2.3"
# With their own dependencies, these are some 200 packages.
NPM = {"express": "4.21.2", "eslint": "8.57.1", "pino": "9.5.0", "axios": "1.7.9", "lodash": "4.17.21", "pg": "8.13.1"}
LOCK = "package-lock.json"


def manifest() -> str:
    return json.dumps({"name": "bench", "version": "1.0.0", "dependencies": NPM})


def download(folder: Path) -> None:
    """Each package in the lock file then has the name of its file in `folder` as its address."""
    wheels = ["--only-binary", ":all:", "--python-version", "3.11"]
    subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", *wheels, "--dest", folder, PYTHON], check=True)
    with tempfile.TemporaryDirectory() as project:
        Path(project, "package.json").write_text(manifest())
        subprocess.run(["npm", "install", "--silent", "--package-lock-only", "--no-audit"], cwd=project, check=True)
        lock: Json = json.loads(Path(project, LOCK).read_text())
    wanted = set()
    for path, package in lock["packages"].items():
        if path:
            name = path.rpartition("node_modules/")[2]
            wanted.add(f"{name}@{package['version']}")
            package["resolved"] = f"{name.removeprefix('@').replace('/', '-')}-{package['version']}.tgz"
    subprocess.run(["npm", "pack", "--silent", *wanted], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    (folder / LOCK).write_text(json.dumps(lock))


if __name__ == "__main__":
    target = Path(sys.argv[1])
    if not (target / LOCK).exists():
        download(target)
