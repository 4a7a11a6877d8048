from tests.github.files import BROKEN, FINE, GREEN, cases

PASSING = {f"case-{n}": f"{FINE} Number {n}." for n in range(8)}


def shard(repo, commit, number):
    inputs = {"shard": f"{number}/2", "report": repo.temp / f"shards/{number}.json"}
    return repo.run("pull_request", repo.pull_payload(), commit, inputs)


def merge(repo, commit, inputs=None):
    repo.check_out(None)
    inputs = {"merge": repo.temp / "shards/*.json"} | (inputs or {})
    return repo.run("pull_request", repo.pull_payload(), commit, inputs, checkout=False)


def test_shards_stay_quiet_and_their_merge_gives_one_comment_and_one_verdict(repo, github):
    repo.commit(GREEN | cases(**PASSING))
    repo.push(cases(**PASSING, refund=BROKEN))
    commit = repo.test_merge()

    steps = [shard(repo, commit, number) for number in (1, 2)]
    assert sorted(step.code for step in steps) == [0, 1]
    assert (github.writes, [step.commands("error") for step in steps]) == ([], [[], []])

    step = merge(repo, commit)
    assert (step.code, len(step.report["cases"]), len(step.commands("error"))) == (1, 9, 1)
    assert "1 of 9 cases" in github.comment
    assert merge(repo, commit, {"fail-on": "never"}).code == 2


def test_only_every_shard_once_and_of_this_commit_is_a_pass(repo, github):
    repo.commit(GREEN | cases(**PASSING))
    repo.push({"README.md": "A shop."})
    commit = repo.test_merge()
    assert merge(repo, commit).code == 2

    shard(repo, commit, 1)
    assert merge(repo, commit).code == 3
    assert "2/2 is missing" in github.comment

    shard(repo, commit, 2)
    assert merge(repo, commit).code == 0
    assert merge(repo, commit, {"merge": f"{repo.temp}/shards/*.json\n{repo.temp}/shards/1.json"}).code == 3

    repo.push(cases(refund=BROKEN))
    assert merge(repo, repo.test_merge()).code == 2
    assert "Incomplete" in github.comment
