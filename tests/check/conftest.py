import json
import subprocess

import pytest

from tests.support.processes import TERCET


@pytest.fixture
def check(tmp_path):
    def run(*arguments, **files):
        for name, content in files.items():
            text = content if isinstance(content, str) else json.dumps(content)
            (tmp_path / f"{name}.{'py' if isinstance(content, str) else 'json'}").write_text(text)
        return subprocess.run(
            [*TERCET, "check", *arguments], cwd=tmp_path, capture_output=True, encoding="utf-8"
        )

    return run
