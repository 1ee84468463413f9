import re

import pytest

import tercet.protocol
import tercet.schema
from tests.support.processes import ROOT


@pytest.mark.parametrize("package", [tercet.protocol, tercet.schema], ids=lambda package: package.__name__)
def test_each_exported_name_exists_and_is_in_the_manual(package):
    page = (ROOT / "docs" / "helpers.md").read_text("utf-8")
    section = page.partition(f"## `{package.__name__}`")[2].partition("\n## ")[0]
    assert set(package.__all__) <= set(re.findall(r"`(\w+)[`(]", section))
    assert not any(isinstance(getattr(package, name), type(re)) for name in package.__all__)
