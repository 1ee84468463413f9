"""One server's providers, and the catalog that is built from them when it is next needed."""

from collections.abc import Iterable, Mapping, Sequence
from threading import RLock

from tercet.core.catalog import mirror
from tercet.core.catalog.catalog import Catalog, Visible
from tercet.core.catalog.provider import Provider, within
from tercet.core.entries import Entry, Kind, ResourceEntry
from tercet.core.failures import logger
from tercet.core.request import Middleware

Key = tuple[str, str]  # An entry's kind and key.
_MIRROR: Key = "tool", mirror.NAME
# A thread that registers may build too, and an older build must not replace a newer one.
_building = RLock()


class Registry(Provider):
    def __init__(self, visible: Visible | None) -> None:
        self.visible = visible
        self.middleware: tuple[Middleware, ...] = ()
        self.has_completers = False
        self.preparing: list[Provider] = []  # Those with a `prepare`, as of the last build.
        self._own = _Table()
        self._tables = [self._own]
        self._holders: dict[Key, _Table] = {}
        self._clashes: set[Key] = set()
        self._catalog = Catalog()
        self._stale = True

    @property
    def catalog(self) -> Catalog:
        if self._stale:
            self._rebuild()
        return self._catalog

    def _rebuild(self) -> None:
        with _building:
            self._stale = False  # First, so that a change in another thread is not missed.
            self._holders, entries, clashes = build(self._tables, self._holders)
            self._catalog = Catalog(entries, self.visible, self.middleware)
            for kind, key in clashes - self._clashes:
                logger.warning("The %s %r is offered twice. The one that was there first stays.", kind, key)
            self._clashes = clashes
            self.preparing = [each for each in within(self) if type(each).prepare is not Provider.prepare]

    def entries(self) -> Iterable[Entry]:
        return [entry for entry in self.catalog.entries if entry is not mirror.TOOL]

    def changed(self) -> None:
        self._stale = True
        super().changed()

    def add(self, entry: Entry) -> None:
        with _building:
            self.check_addition(entry)
            self._own.add(entry)
            self.changed()

    def remove(self, kind: Kind, key: str) -> None:
        if self._own.now().pop((kind, key), None) is None:
            raise KeyError(f"There is no {kind} {key!r} among this server's own.")
        self.changed()

    def add_provider(self, provider: Provider) -> None:
        entries = list(provider.entries())
        for entry in entries:
            self.check_addition(entry)
        table = _Table(entries)
        table.include(provider)
        self.include(table)
        self._tables.append(table)
        self.changed()

    def check_addition(self, entry: Entry, *, source: "_Table | None" = None) -> None:
        """Its own table was checked further in, and is not brought up to date just for this."""
        key = entry.kind, entry.key
        taken = any(not (entry.common and each.common) for each in self._offered(key, source))
        if taken or (key == _MIRROR and self.catalog.mirrored):
            fix = (
                "change one of the URIs" if entry.kind == "resource" else "rename one, or use another prefix="
            )
            raise ValueError(f"the {entry.kind} {entry.key!r} exists already; {fix}")
        if isinstance(entry, ResourceEntry) and entry.mirror and self._offered(_MIRROR, source):
            raise ValueError(f"mirror=True needs the tool name {mirror.NAME!r}; rename the tool that has it")
        for each in self.outer:
            each.check_addition(entry)

    def may_offer(self, kind: str, key: str) -> bool:
        return any(table.may_offer(kind, key) for table in self._tables)

    def _offered(self, key: Key, but: "_Table | None") -> list[Entry]:
        tables = (table.now() for table in self._tables if table is not but and table.may_offer(*key))
        return [table[key] for table in tables if key in table]


class _Table(Provider):
    """The entries that one provider last gave."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries = _by_key(entries)
        self._stale = False

    def now(self) -> dict[Key, Entry]:
        with _building:
            if self._stale:
                self._stale = False
                try:
                    self._entries = _by_key(self.entries())
                except Exception:
                    logger.exception("A provider failed, so its entries stay as they were")
            return self._entries

    def may_offer(self, kind: str, key: str) -> bool:
        return self.inner[0].may_offer(kind, key) if self._stale else (kind, key) in self._entries

    def add(self, entry: Entry) -> None:
        self._entries[entry.kind, entry.key] = entry

    def changed(self) -> None:
        self._stale = True
        super().changed()

    def check_addition(self, entry: Entry) -> None:
        for each in self.outer:
            assert isinstance(each, Registry)
            each.check_addition(entry, source=self)


def build(
    tables: Sequence[_Table], before: Mapping[Key, _Table]
) -> tuple[dict[Key, _Table], list[Entry], set[Key]]:
    """Who holds each key, the entries, and the keys that clash. No provider can take over another's name."""
    holders: dict[Key, _Table] = {}
    entries: dict[Key, Entry] = {}
    clashes = set()
    for table in tables:
        for key, entry in table.now().copy().items():
            if key in entries and not (entry.common and entries[key].common):
                clashes.add(key)
            if key not in entries or before.get(key) is table:
                holders[key], entries[key] = table, entry
    is_mirrored = any(isinstance(each, ResourceEntry) and each.mirror for each in entries.values())
    if is_mirrored and entries.setdefault(_MIRROR, mirror.TOOL) is not mirror.TOOL:
        clashes.add(_MIRROR)
    return holders, list(entries.values()), clashes


def _by_key(entries: Iterable[Entry]) -> dict[Key, Entry]:
    table: dict[Key, Entry] = {}
    for entry in entries:
        if table.setdefault((entry.kind, entry.key), entry) is not entry and not entry.common:
            raise ValueError(f"the {entry.kind} {entry.key!r} is offered twice")
    return table
