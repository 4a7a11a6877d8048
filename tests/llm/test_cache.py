"""Whatever happens to the cache costs calls, never a verdict."""

import contextlib
import signal
import sqlite3
import subprocess
import sys

import pytest

from gate.llm import cache as module
from gate.llm.cache import FILE, Cache
from tests.support.project import NO_GUARANTEE

DAY = 86_400
WRITER = """
import os, signal, sys
from gate.llm.cache import Cache
folder, name, end = sys.argv[1:]
cache = Cache(folder, sys.exit)
print("ready", flush=True)
sys.stdin.read()
for n in range(200):
    cache.put({f"{name}{n}": n, "shared": n})
    assert cache.get([f"{name}{n}"]) == {f"{name}{n}": n}
os.kill(os.getpid(), signal.SIGKILL) if end == "killed" else cache.close()
"""


def opened(folder, day=0):
    return contextlib.closing(Cache(str(folder), pytest.fail, now=lambda: day * DAY))


@pytest.fixture
def warm(project, standin):
    project.rules(NO_GUARANTEE)
    project.replies(a="It is guaranteed.")
    project.run()
    standin.requests.clear()
    return project


def test_processes_write_a_new_file_at_once_and_one_that_is_killed_loses_nothing(tmp_path):
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, tmp_path / "new", *role], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        for role in (("a", "closed"), ("b", "closed"), ("c", "killed"))
    ]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0, 0, -signal.SIGKILL]
    expected = {f"{name}{n}": n for name in "abc" for n in range(200)}
    with opened(tmp_path / "new") as cache:
        assert cache.get([*expected, *map(str, range(2000))]) == expected
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == [".gitignore", FILE]


def execute(statement):
    def damage(file):
        with contextlib.closing(sqlite3.connect(file)) as db, db:
            db.execute(statement)

    return damage


DAMAGE = {
    "not a database": lambda file: file.write_text("<html>" * 100),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:5000]),
    "other columns": execute("ALTER TABLE answers RENAME COLUMN value TO other"),
    "not JSON": execute("UPDATE answers SET value = '{'"),
    "not UTF-8": execute("UPDATE answers SET value = CAST(x'ff' AS TEXT)"),
    "other JSON": execute("UPDATE answers SET value = '{}'"),
    "a flipped bit": execute("UPDATE answers SET value = replace(value, '0', '1')"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_corrupt_cache_is_set_aside_with_a_warning_and_a_new_one_is_begun(warm, standin, damage):
    DAMAGE[damage](warm.folder / ".policyeval" / FILE)
    ran, again = warm.run(), warm.run()
    assert (ran.code, again.code, len(standin.requests), again.json["notices"]) == (1, 1, 1, [])
    assert "corrupt" in ran.json["notices"][0]
    assert (warm.folder / ".policyeval" / f"{FILE}.corrupt").exists()


def test_a_folder_that_cannot_be_made_costs_only_the_next_run(warm):
    ran = warm.run("--cache-dir", "policy.yaml/cache")
    assert ran.code == 1
    assert "cannot be written" in ran.json["notices"][0]


def test_the_cache_keeps_itself_out_of_git(warm, standin):
    warm.commit()
    assert ".policyeval" not in warm.git("ls-files")
    assert (warm.run().json["notices"], standin.requests) == ([], [])


@pytest.mark.parametrize("way", ["file", "log", "link to the folder", "link to the file", "submodule"])
def test_a_cache_that_a_commit_supplies_is_ignored_and_left_alone(warm, standin, way):
    folder = warm.folder / ".policyeval"
    warm.commit()
    if way == "log":
        (folder / f"{FILE}-wal").touch()
        warm.git("add", "-f", f"{folder / FILE}-wal")
    elif way == "link to the folder":
        folder.symlink_to(folder.rename(warm.folder / "elsewhere").name)
        warm.git("add", "-f", folder.name)
    elif way == "submodule":
        for command in (["init", "-q"], ["add", "-f", FILE], ["commit", "-qm", "Add"]):
            warm.git("-C", folder, *command)
        warm.git("add", "-f", folder.name)
    else:
        if way == "link to the file":
            (folder / FILE).symlink_to((folder / FILE).rename(warm.folder / "elsewhere"))
        warm.git("add", "-f", folder / FILE)
    before = (folder / FILE).read_bytes()
    ran = warm.run()
    assert (ran.code, len(standin.requests), (folder / FILE).read_bytes()) == (1, 1, before)
    assert "git tracks it" in ran.json["notices"][0]


def test_what_goes_unused_is_pruned_and_what_is_read_stays(tmp_path):
    with opened(tmp_path) as cache:
        cache.put({"read": 1, "unused": "x" * 100_000})
    for day in (30, 60):
        with opened(tmp_path, day) as cache:
            assert cache.get(["read"]) == {"read": 1}
    with opened(tmp_path, 60) as cache:
        assert cache.get(["read", "unused"]) == {"read": 1}
    assert (tmp_path / FILE).stat().st_size < 50_000


def test_a_cache_in_memory_forgets_its_oldest_entries(monkeypatch):
    monkeypatch.setattr(module, "MOST_IN_MEMORY", 2)
    with contextlib.closing(Cache(None, pytest.fail)) as cache:
        for key in "abc":
            cache.put({key: 1})
        assert cache.get(["a", "b", "c"]) == {"b": 1, "c": 1}
