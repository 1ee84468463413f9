"""The full-text index. It lives in memory, and holds words only: all that is shown is read from the disk."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tercet import ToolError
from tercet.extras import needs
from tercet.servers.docs import formats
from tercet.servers.docs.folder import MOST_BYTES, Entry, Folder, read
from tercet.servers.docs.ranking import ANALYZER, SCHEMA, search_for
from tercet.servers.docs.snippets import snippet
from tercet.servers.words import separated

with needs("docs"):
    import tantivy

_PART = 20_000  # Characters. A longer page is ranked by its best part.
_WRITER_BYTES = 30_000_000


class Hit(NamedTuple):
    entry: Entry
    title: str | None
    snippet: str
    part: str
    is_whole: bool


class Index:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._index = tantivy.Index(SCHEMA)
        self._index.register_tokenizer("words", ANALYZER)
        self._index.config_reader("manual")
        self._writer = self._index.writer(_WRITER_BYTES, 1)
        self._writing = threading.Lock()
        self._stale: set[str] = set()
        self._indexed: set[str] = set()
        self._is_closed = False
        self.too_large: set[str] = set()

    @property
    def is_behind(self) -> bool:
        return bool(self._stale)

    def mark(self, paths: set[str]) -> None:
        self._stale.update(paths)

    def catch_up(self) -> None:
        """Index what is marked. On return, that includes whatever another thread was busy with."""
        with self._writing:
            if not (paths := sorted(self._stale)):
                return
            self._stale.difference_update(paths)  # First, so that a change from here on marks it again.
            try:
                for path, entry in self._folder.current().find_listed(paths):
                    if self._is_closed:
                        return
                    self._replace(path, entry)
                self._writer.commit()
                self._index.reload()
            except Exception:
                self.mark(set(paths))  # The next search fails or is complete; it is never partial.
                raise

    def search(self, text: str, limit: int) -> list[Hit]:
        searcher = self._index.searcher()
        search = search_for(text, searcher)
        folder, hits = self._folder.current(), []
        for path, number in _best_parts(searcher, search.query, limit):
            if (entry := folder.find(path)) and (page := _text(entry)) is not None:
                parts = _parts(formats.prose(path, page))
                part = parts[min(number, len(parts) - 1)]
                hits.append(Hit(entry, formats.title(page), snippet(part, search), part, len(page) <= _PART))
        return hits

    def close(self) -> None:
        self._is_closed = True

    def _replace(self, path: str, entry: Entry | None) -> None:
        if path in self._indexed:
            self._indexed.remove(path)
            self._writer.delete_documents_by_term("path", path)
        self.too_large.discard(path)
        # What a link leads to is indexed under its own name.
        if entry is None or entry.is_folder or entry.is_link:
            return
        if entry.status.st_size > MOST_BYTES and formats.may_be_text(path):
            self.too_large.add(path)
        self._indexed.add(path)
        page = _text(entry) or ""
        name = separated(f"{os.path.splitext(path)[0]} {formats.title(page) or ''}")
        for number, part in enumerate(_parts(formats.prose(path, page))):
            self._writer.add_document(
                tantivy.Document(path=path, part=number, name=name, body=separated(part))
            )


def _best_parts(searcher: tantivy.Searcher, query: tantivy.Query, limit: int) -> Iterator[tuple[str, int]]:
    """One part of each of the best pages."""
    best: dict[str, int] = {}
    wanted = limit * 4
    while True:
        hits = searcher.search(query, wanted, count=False).hits
        for _, address in hits:
            document = searcher.doc(address)
            best.setdefault(document["path"][0], document["part"][0])
            if len(best) == limit:
                break
        if len(best) == limit or len(hits) < wanted:
            return iter(best.items())
        wanted *= 8


def _text(entry: Entry) -> str | None:
    """Empty for a file that is not text, which can still be found by its name. None if it cannot be read."""
    if not formats.may_be_text(entry.path):
        return ""
    with suppress(ToolError):
        content, _ = read(entry)
        return content if isinstance(content, str) else ""
    return None


def _parts(text: str) -> list[str]:
    """Cut between lines or words, where there are any."""
    parts, start = [], 0
    while len(text) - start > _PART:
        window = start + _PART // 2, start + _PART
        end = text.rfind("\n", *window) + 1 or text.rfind(" ", *window) + 1 or window[1]
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]
