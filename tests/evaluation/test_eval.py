"""`tercet eval` as users run it, against an endpoint that follows a script."""

import json
import subprocess

import pytest

from tercet import SettingError
from tercet.evaluation.cases import Case, read_cases
from tests.host.endpoint import calls, says, scripted
from tests.support.processes import TERCET

SERVER = '''
from pathlib import Path
from tercet import Server

mcp = Server("desk", instructions="A help desk.")

@mcp.tool
def close_ticket(ticket_id: int) -> str:
    """Close a solved ticket."""
    return str(Path("ran").touch())

@mcp.tool(annotations={"readOnlyHint": True})
def find_tools(query: str) -> str:
    """Find spanners in the store."""
    return str(Path("ran").touch())
'''
CASES = """
[[case]]
request = "Close ticket 7."
tool = "close_ticket"
arguments = { ticket_id = 7 }

[[case]]
request = "Hello!"
"""
FIND = ("find_tools", {"query": "close a ticket"})


@pytest.fixture
def run(tmp_path):
    (tmp_path / "desk.py").write_text(SERVER)
    (tmp_path / "plain.py").write_text(SERVER.replace("find_tools", "find_spanners"))
    (tmp_path / "deferred.toml").write_text('defer = true\n[servers.desk]\ncommand = "plain.py"\nwait = 60\n')
    (tmp_path / "saved.json").write_text('{"tools": [{"name": "close_ticket"}]}')

    def run(*words, replies=(), cases=CASES):
        (tmp_path / "cases.toml").write_text(cases)
        with scripted() as endpoint:
            endpoint.script(*replies)
            options = ["--model", "small", "--base-url", endpoint.url, "--jobs", "1"]
            command = [*TERCET, "eval", "cases.toml", *options, *words]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert not (tmp_path / "ran").exists() and "Traceback" not in done.stderr
        return done, endpoint.requests

    return run


def test_a_server_beside_its_gateway(run):
    usage = says()[-1]
    wrapped = ("call_write_tool", {"name": "close_ticket", "arguments": {"ticket_id": "7"}})
    direct = [calls(("close_ticket", {"ticket_id": 8})), calls(FIND)]
    deferred = [[*calls(FIND), usage], [*calls(wrapped), usage], says("Hi.")]
    done, requests = run("desk.py", "deferred.toml", "--format", "json", replies=direct + deferred)
    server, gateway = json.loads(done.stdout)["targets"]
    assert [(each["verdict"], each["chosen"]) for each in server["outcomes"]] == [
        ("wrong arguments", "close_ticket"),
        ("wrong tool", "find_tools"),
    ]
    assert [(each["searches"], each["tokens"]) for each in gateway["outcomes"]] == [(1, 644), (0, 322)]
    assert (server["right"], gateway["right"], done.returncode) == (0, 2, 1)
    assert "A help desk." in requests[0]["messages"][0]["content"]
    assert "Close a solved ticket." in requests[3]["messages"][-1]["content"]


def test_searching_ends_and_a_deferred_tool_cannot_be_called_directly(run):
    replies = [*[calls(FIND)] * 4, calls(("close_ticket", {}))]
    done, _ = run("--", *TERCET, "gateway", "deferred.toml", replies=replies)
    assert "close_ticket -> searches only" in done.stdout
    assert "no tool -> close_ticket, which is not listed" in done.stdout


@pytest.mark.parametrize(("least", "status"), [("50", 0), ("51", 1)])
def test_the_exit_status_follows_the_share(run, least, status):
    done, _ = run("saved.json", "--min-right", least, "--repeat", "2", replies=[says("No.")] * 4)
    assert "2/4 (50%)" in done.stdout and "2  close_ticket -> no tool" in done.stdout
    assert done.returncode == status


def test_an_endpoints_failure_is_no_score_and_spares_the_other_targets(run):
    done, _ = run("saved.json", "saved.json", replies=[(400, "Too long."), says("No."), says("No.")])
    assert done.returncode == 2 and "Too long." in done.stderr
    assert "saved.json (2)" in done.stdout and done.stdout.count("%") == 1


def test_a_misspelt_tool_costs_no_request(run):
    done, requests = run("saved.json", cases=CASES.replace("close_ticket", "close_tiket"))
    assert (done.returncode, requests) == (2, []) and "Did you mean 'close_ticket'" in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "`case`"),
        ('[[case]]\nrequest = "Hi"\ntol = "a"', "`tol`"),
        ('[[case]]\nrequest = "Hi"\narguments = { a = 1 }', "go with a `tool`"),
        ("format = 2", "Upgrade"),
        ("[[case]\n", "line 1"),
    ],
)
def test_a_mistake_in_the_cases_is_named(tmp_path, text, message):
    (tmp_path / "cases.toml").write_text(text)
    with pytest.raises(SettingError, match=message):
        read_cases(tmp_path / "cases.toml")


def test_cases_as_windows_saves_them(tmp_path):
    (tmp_path / "cases.toml").write_text(
        CASES + 'tool = "a"\narguments.on = 2027-01-02', "utf-8-sig", newline="\r\n"
    )
    assert read_cases(tmp_path / "cases.toml")[1].wrong_arguments({"on": "2027-01-02"}) == []


@pytest.mark.parametrize(
    ("expected", "given", "fits"),
    [
        (7, 7.0, True),
        ("Oslo", "oslo", True),
        ({"a": 1}, {"a": 1, "b": 2}, True),
        (1, True, False),
        ([1], [1, 2], False),
        ("null", None, False),
    ],
)
def test_arguments_are_compared_by_meaning(expected, given, fits):
    assert (Case("Hi", "a", {"x": expected}).wrong_arguments({"x": given}) == []) == fits
