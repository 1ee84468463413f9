"""A new project, from the files in template/."""

import json
import os
import re
import shlex
import subprocess
import sys
from importlib import resources
from pathlib import Path
from string import Template

from tercet.extras import SettingError
from tercet.project.names import name_from

FILES = (
    "server.py",
    "test_server.py",
    "pyproject.toml",
    "README.md",
    ".gitignore",
    "Dockerfile",
    ".dockerignore",
)


def create(folder: Path, requirement: str) -> None:
    """The folder may exist, as long as it has none of the files."""
    if taken := [file for file in FILES if os.path.lexists(folder / file)]:
        raise SettingError(f"{folder} already has {', '.join(taken)}. Nothing was written.")
    name = name_from(Path(os.path.abspath(folder)).name)
    values = {
        "name": name,
        # Under a plain name such as `rich`, it would take the place of a library that it needs.
        "package": name if name.endswith(("-server", "-mcp")) else f"{name}-server",
        "requirement": json.dumps(requirement, ensure_ascii=False),
        "quoted_requirement": shlex.quote(requirement),
        "image": re.sub("[^a-z0-9]+", "-", name.lower()),
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file in FILES:
            with open(folder / file, "x", encoding="utf-8") as output:
                output.write(_template(file).substitute(values))
    except OSError as error:
        raise SettingError(f"Could not create {error.filename or folder}: {error.strerror}.") from None


def next_steps(folder: Path) -> list[str]:
    """Commands for this system's shell. This interpreter is new enough, which `python` may not be."""
    windows = sys.platform == "win32"
    line = subprocess.list2cmdline if windows else shlex.join
    return [
        line(["cd", str(folder)]),
        line(["py" if windows else sys.executable, "-m", "venv", ".venv"]),
        r".venv\Scripts\activate" if windows else "source .venv/bin/activate",
        'pip install -e ".[dev]"',
        "pytest",
        "tercet check server.py --strict",
        "tercet ui server.py",
        "tercet install server.py --to claude-desktop",
    ]


def _template(file: str) -> Template:
    source = resources.files("tercet.project") / "template" / f"{file.lstrip('.')}.template"
    return Template(source.read_text(encoding="utf-8"))
