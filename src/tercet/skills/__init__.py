"""The skills extension, written on the extension API. `docs/skills.md` describes these names."""

from tercet.skills.methods import DIRECTORY, EXTENSION, GET, LIST, METHODS, merge
from tercet.skills.provider import SkillsFolder

__all__ = ["DIRECTORY", "EXTENSION", "GET", "LIST", "METHODS", "SkillsFolder", "merge"]
