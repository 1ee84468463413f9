import sqlite3
import stat

import pytest
from sqlalchemy import create_engine

from tercet import SettingError
from tercet.database import locate_database


def test_the_default_is_a_private_file_named_after_the_server(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.delenv("TERCET_DATABASE", raising=False)
    file = locate_database(None, "../help desk").file
    assert file == tmp_path / "tercet/servers/..%2Fhelp%20desk.db"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o600, 0o700]


@pytest.mark.parametrize("name", ["plain.db", "what? 100%25 #é.db"])
def test_the_url_opens_the_file(tmp_path, monkeypatch, name):
    monkeypatch.setenv("TERCET_DATABASE", str(tmp_path / name))
    engine = create_engine(locate_database(None, "any").url)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE made (id)")
    engine.dispose()
    assert sqlite3.connect(tmp_path / name).execute("SELECT * FROM made").fetchall() == []
    assert locate_database(tmp_path / "other.db", "any").file.name == "other.db"


def test_no_password_is_shown(tmp_path):
    location = locate_database("postgres://ann:hunter2@db.example:5433/notes?password=hunter2", "any")
    assert location.shown == "postgresql://db.example:5433/notes" and "hunter2" not in repr(location)
    for slip in [
        "mysql://a:hunter2@h/d",
        "postgresql://a:x@hunter2@h/d",
        "postgres://a:hunter2/x@h",
        tmp_path,
    ]:
        with pytest.raises(SettingError) as caught:
            locate_database(slip, "any")
        assert "hunter2" not in str(caught.value)
