import shutil
from contextlib import closing

from auditor.store.database import connect
from tests.harness import DAY, NIGHT
from tests.world import INVENTED, claim


def run_and_back_up(world, n, *args):
    world.run(now=NIGHT + n * DAY)
    return world.cli("backup", "copies", *args, now=NIGHT + n * DAY)


def days_of_copies(world):
    return sorted(path.name[14:16] for path in (world.folder / "copies").glob("auditor-2*.db"))


def test_a_copy_holds_what_was_committed_while_another_is_writing(world):
    with closing(connect(world.db, create=True)) as writer:  # open, so the run stays in the log
        head = world.run([claim("t", INVENTED)]).summary["head"]
        with writer.transaction():
            writer.execute("INSERT INTO announced VALUES ('half-written', 0)")
            result = world.cli("backup", "copies")
    [copy] = (world.folder / "copies").iterdir()
    assert result.code == 0
    assert head in result.out
    assert copy.stat().st_mode & 0o777 == 0o600
    world.db.unlink()
    shutil.copy(copy, world.db)
    assert world.sql("SELECT * FROM announced") == []
    assert world.sql("PRAGMA journal_mode") == [("wal",)]
    assert world.cli("verify", "--head", head).code == 0
    assert world.run().only.verdict == "FAIL"


def test_only_our_own_old_copies_are_removed(world):
    run_and_back_up(world, 0)
    others = [
        world.folder / "copies" / name for name in ("auditor-old.db", "b-20200101T000000Z-.db")
    ]
    for other in others:
        other.touch()
    assert [run_and_back_up(world, n, "--keep", "2").code for n in (1, 2, 3)] == [0, 0, 0]
    assert days_of_copies(world) == ["04", "05"]
    assert [other.exists() for other in others] == [True, True]


def test_an_edited_database_removes_no_good_copy(world):
    world.run([claim("t", INVENTED)])
    run_and_back_up(world, 0)
    world.sql("UPDATE ledger SET target = 'another'")
    result = run_and_back_up(world, 1, "--keep", "1")
    assert result.code == 1
    assert days_of_copies(world) == ["02", "03"]
    assert "ledger row" in result.err


def test_a_new_database_never_removes_the_copies_of_a_lost_one(world):
    run_and_back_up(world, 0)
    world.db.unlink()
    assert world.cli("backup", "copies").code == 2
    results = [run_and_back_up(world, n, "--keep", "1") for n in (1, 2)]
    assert [result.code for result in results] == [1, 0]
    assert days_of_copies(world) == ["02", "04"]
    assert "lacks history" in results[0].err


def test_bad_usage(world):
    world.run()
    assert world.cli("backup", world.db).code == 2
    assert world.cli("backup", "copies", "--keep", "0").code == 2
    assert world.cli("verify").code == 0


def test_a_copy_that_is_verified_only_since_the_latest_removes_none(world):
    world.run([claim("t", INVENTED)])
    assert "All of it was verified" in run_and_back_up(world, 0, "--only-new").out
    world.sql("UPDATE ledger SET target = 'another'")
    result = run_and_back_up(world, 1, "--only-new", "--keep", "1")
    assert result.code == 0
    assert "Only what is new was verified." in result.out
    assert days_of_copies(world) == ["02", "03"]
    assert run_and_back_up(world, 2, "--keep", "1").code == 1
