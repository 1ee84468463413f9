import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pytest
from typing_extensions import TypedDict

from tercet import ToolError
from tercet.schema.output import Output

FRAME = pd.DataFrame({"n": [1, 2], "at": pd.to_datetime(["2030-01-31", None])})
RECORDS = [{"n": 1, "at": "2030-01-31T00:00:00"}, {"n": 2, "at": None}]
SALES = pd.DataFrame({"shop": ["a", "a", None], "sum": [1.5, 2.0, np.nan]})


class Row(TypedDict):
    n: int
    at: datetime | None


@dataclass
class Total:
    n: int


@pytest.mark.parametrize(
    ("declared", "value", "sent"),
    [
        (int, np.int64(2**60 + 1), 2**60 + 1),
        (bool, np.True_, True),
        (float, np.float32(0.5), 0.5),
        (list[list[int]], np.eye(2, dtype=int), [[1, 0], [0, 1]]),
        (np.ndarray, np.array(["a", "b"]), ["a", "b"]),
        (dict, {"max": np.int8(3), np.int64(1): [np.False_]}, {"max": 3, "1": [False]}),
        (Total, Total(np.int64(3)), {"n": 3}),
        (Any, np.array(["2030-01-31", "NaT"], "datetime64[ns]"), ["2030-01-31T00:00:00", None]),
        *((kind, FRAME.to_dict("records"), RECORDS) for kind in (Any, list[dict], list[Row])),
        *((kind, FRAME, RECORDS) for kind in (Any, pd.DataFrame, list[Row])),
        (Any, SALES[1:], [{"shop": "a", "sum": 2.0}, {"shop": None, "sum": None}]),
        (Any, SALES.groupby("shop").sum(), [{"shop": "a", "sum": 3.5}]),
        (Any, SALES.groupby("shop").agg({"sum": ["max"]}), [{"shop": "a", "sum.max": 2.0}]),
        (dict[str, int], SALES["shop"].value_counts(), {"a": 2}),
        (Any, SALES["sum"], [1.5, 2.0, None]),
        (Any, [pd.NA, pd.Period("2030-01")], [None, "2030-01"]),
    ],
)
def test_numpy_and_pandas_values_go_out_as_json(declared, value, sent):
    result = Output(declared).result(value)
    assert result["content"][0]["text"] == json.dumps(sent, separators=(",", ":"))
    assert result["structuredContent"] in (sent, {"result": sent})


@pytest.mark.parametrize(
    ("declared", "value", "words"),
    [
        (int, np.float64(1.5), "should be an integer"),
        (Total, Total(np.True_), "should be an integer"),
        (Any, {"x": np.array([1, np.nan])}, r"`x\[1\]` is NaN"),
        (list[float], np.array([np.inf]), "NaN or infinite"),
        (Any, pd.DataFrame([[1, 2]], columns=["a", "a"]), "DataFrame, which has no JSON form"),
    ],
)
def test_they_are_checked_like_any_other(declared, value, words):
    with pytest.raises(ToolError, match=words):
        Output(declared).result(value)
