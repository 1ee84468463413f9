"""numpy's and pandas' values as Python's own. Neither library is imported."""

import sys
from typing import Any

from tercet.schema.hints import package_of

PACKAGES = ("numpy", "pandas")


def with_natives(value: Any) -> Any:
    """A copy of dicts and lists, with each of those libraries' values replaced."""
    if "numpy" not in sys.modules:
        return value
    if isinstance(value, dict):
        return {native(key): with_natives(item) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(map(with_natives, value))
    return native(value)


def native(value: Any) -> Any:
    """The value itself, if it is not theirs or Python has nothing like it."""
    package = package_of(type(value))
    if package == "numpy" and hasattr(value, "dtype"):
        if value.dtype.kind in "Mm":  # Python's times stop at microseconds; finer ones would become integers.
            value = value.astype(f"{value.dtype.kind}8[us]") if "ns" in value.dtype.name else value
        listed = value.tolist()
        return with_natives(listed) if value.dtype.kind == "O" else listed
    return _from_pandas(value) if package == "pandas" else value


def _from_pandas(value: Any) -> Any:
    pandas = sys.modules["pandas"]
    if value is pandas.NA or value is pandas.NaT:
        return None
    if isinstance(value, pandas.Period | pandas.Interval):
        return str(value)
    if isinstance(value, pandas.DataFrame):
        frame = value if _only_counts_rows(value.index) else value.reset_index(allow_duplicates=True)
        names = [_label(name) for name in frame.columns]
        if len(set(names)) < len(names):
            return value
        columns = [_cells(column) for _, column in frame.items()]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, pandas.Series) and not _only_counts_rows(value.index):
        labelled = dict(zip(map(_label, value.index), _cells(value), strict=True))
        return labelled if len(labelled) == len(value) else _from_pandas(value.to_frame())
    is_column = isinstance(value, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray)
    return _cells(pandas.Series(value)) if is_column else value


def _only_counts_rows(index: Any) -> bool:
    return index.name is None and index.dtype.kind == "i"


def _label(label: Any) -> str:
    return ".".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def _cells(column: Any) -> list[Any]:
    """In a frame, NaN is how pandas spells a missing value."""
    cells = column.astype(object).where(column.notna(), None).tolist()
    return cells if column.dtype.kind in "biuf" else [with_natives(cell) for cell in cells]
