"""Install the engine's source and its dependencies into one folder. Runs as a child of Slicer.

It reads its job as a line of JSON, reports in lines of JSON, and gives up when its stdin closes.
An earlier installation stays as it is until the new one is complete.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections import deque
from pathlib import Path
from typing import Any

PIP_OPTIONS = ["--disable-pip-version-check", "--no-input", "--progress-bar=off", "--ignore-installed"]
NO_TORCH_INDEX = (
    "No PyTorch build was found at download.pytorch.org. If this network blocks it, "
    "untick 'Match PyTorch to this computer's GPU' and install again."
)


class Failed(Exception):
    """The message is for the user."""


def tell(op: str, **fields: Any) -> None:
    print(json.dumps({"op": op, **fields}), flush=True)


class Pip:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._process: subprocess.Popen[str] | None = None
        self._is_cancelled = False

    def cancel_when_stdin_closes(self) -> None:
        os.read(0, 1)  # Unbuffered, since Python aborts at exit if a thread is waiting on sys.stdin.
        self._is_cancelled = True
        if self._process:
            self._process.kill()

    def install(self, *arguments: str, module: str = "pip", tools: Path | None = None) -> str:
        """Returns the last lines of output."""
        # pip unpacks everything in the temporary folder first, which is often too small for PyTorch.
        environment = {**os.environ, **dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(self._scratch))}
        environment |= {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PYTHONUNBUFFERED": "1"}
        # PYTHONPATH would not do for `tools`: Slicer's launcher puts its own pip before it.
        first = [str(tools)] if tools else []
        start = f"import runpy, sys; sys.path[:0] = {first!a}; "
        start += f"runpy.run_module({module!a}, run_name='__main__', alter_sys=True)"
        last_lines: deque[str] = deque(maxlen=8)
        with subprocess.Popen(
            [sys.executable, "-c", start, "install", *PIP_OPTIONS, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            encoding="utf-8",
            errors="replace",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ) as self._process:
            if self._is_cancelled:
                self._process.kill()
            for line in filter(None, map(str.strip, self._process.stdout or ())):
                last_lines.append(line)
                tell("activity", text=line[:200])
        if self._process.returncode:
            raise Failed("\n".join(last_lines))
        return "\n".join(last_lines)


def matching_torch(pip: Pip, scratch: Path) -> list[str]:
    """Requirements for the torch build that suits the GPU driver. PyPI's for Windows has no CUDA at all.

    light-the-torch only chooses. Left to install, it would take NumPy and others from PyTorch's index too.
    """
    tools, report = scratch / "tools", scratch / "torch.json"
    pip.install("--target", str(tools), "light-the-torch>=0.8")
    choose = ["--dry-run", "--no-deps", "--retries=1", "--report", str(report), "torch", "torchvision"]
    output = pip.install(*choose, module="light_the_torch", tools=tools)
    if not report.exists():  # It exits with 0 even when pip has failed.
        raise Failed(f"{output}\n{NO_TORCH_INDEX}")
    chosen = json.loads(report.read_text(encoding="utf-8"))["install"]
    return [f"{each['metadata']['name']} @ {each['download_info']['url']}" for each in chosen]


def install(job: dict[str, Any], pip: Pip, scratch: Path) -> None:
    source, packages, folder = scratch / "source", scratch / "packages", Path(job["folder"])
    for name in job["files"]:  # pip builds in place, and the extension's folder is not ours to write to.
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(job["source"], name), source / name)
    tell("step", step=0, steps=3, title="Choosing a PyTorch build")
    torch = matching_torch(pip, scratch) if job["match_gpu"] else []
    tell("step", step=1, steps=3, title="Downloading and installing the engine")
    pip.install("--target", str(packages), "--no-warn-conflicts", *torch, f"{source}[train]")
    tell("step", step=2, steps=3, title="Clearing up")
    (packages / job["version_file"]).write_text(job["version"])
    if folder.exists():
        folder.rename(scratch / "previous")
    packages.rename(folder)


def main() -> None:
    job = json.loads(sys.stdin.readline())
    scratch = Path(job["folder"]).with_name("partial")
    pip = Pip(scratch)
    threading.Thread(target=pip.cancel_when_stdin_closes, daemon=True).start()
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        install(job, pip, scratch)
    except (Failed, OSError) as failure:
        sys.exit(str(failure))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
