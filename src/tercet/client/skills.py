"""The checks that the skills extension asks of whoever reads a skill."""

import posixpath
from base64 import b64decode
from hashlib import sha256
from urllib.parse import quote, unquote

from tercet.client.errors import ClientError, SkillChanged
from tercet.extras import needs
from tercet.protocol.errors import clip
from tercet.protocol.wire import Json, as_dict, as_list

EXTENSION = "io.modelcontextprotocol/skills"
MAIN_FILE = "SKILL.md"


def settings_in(capabilities: Json) -> Json | None:
    """None if the server has no skills."""
    settings = as_dict(capabilities.get("extensions")).get(EXTENSION)
    return None if settings is None else as_dict(settings)


def find_file(skill: Json, path: str) -> Json:
    """The manifest's item for a relative path or a whole URI. A dynamic skill's has only the `uri`."""
    root = skill["uri"].removesuffix(MAIN_FILE)
    relative = posixpath.normpath(unquote(path.removeprefix(root)) if path.startswith(root) else path)
    if "://" in path.removeprefix(root) or relative.split("/")[0] in ("", ".."):
        raise ValueError(f"{clip(path)} lies outside the skill {clip(root)}.")
    if (files := skill.get("resources")) == "dynamic":
        return {"uri": root + quote(relative)}
    if not isinstance(files, list):
        raise ClientError(f"The server's entry for {clip(skill['uri'])} does not list the skill's files.")
    for file in map(as_dict, files):
        if unquote(str(file.get("uri"))) == unquote(root) + relative:
            return file
    raise SkillChanged(f"{clip(relative)} is not among the files of {clip(skill['uri'])}.")


def verified(skill: Json, file: Json, result: Json) -> str | bytes:
    """A read's content, if it is what the skill's entry describes."""
    contents = as_dict(next(iter(as_list(result.get("contents"))), None))
    text = contents.get("text")
    try:
        data = text.encode() if isinstance(text, str) else b64decode(contents["blob"])
    except (KeyError, TypeError, ValueError):
        raise ClientError(f"The server sent no readable content for {clip(file['uri'])}.") from None
    found = len(data), f"sha256:{sha256(data).hexdigest()}"
    if skill["resources"] != "dynamic" and found != (file.get("size"), file.get("digest")):
        raise SkillChanged(f"{clip(file['uri'])} does not have the size and digest in the skill's entry.")
    if unquote(file["uri"]) == unquote(skill["uri"]) and not _has_frontmatter(data, skill.get("frontmatter")):
        raise SkillChanged(f"The frontmatter of {clip(file['uri'])} is not that in the skill's entry.")
    return text if isinstance(text, str) else data


def _has_frontmatter(data: bytes, expected: object) -> bool:
    with needs("skills"):
        from tercet.yaml_reader import read_frontmatter
    try:
        return read_frontmatter(data.decode("utf-8-sig")) == expected
    except ValueError:
        return False
