import pytest

from gate.github.approval import approver
from gate.github.client import ApiError, Client
from gate.github.event import Event, PullRequest
from tests.github.files import GREEN, LOOSENING
from tests.support.github import NUMBER, REPOSITORY, TOKEN

HEAD, OLDER = "a" * 40, "b" * 40


@pytest.fixture
def ask(github):
    github.head = HEAD
    github.access |= {"lin": "admin", "reader": "read", "helper[bot]": "write"}

    def ask(pusher=None, head=HEAD):
        event = Event(name="pull_request", sha=None, pull=PullRequest(number=NUMBER, head=head, base="", pusher=pusher))
        return approver(Client(github.url, REPOSITORY, TOKEN, sleep=lambda _: None), event)

    return ask


@pytest.mark.parametrize(
    ("reviews", "expected"),
    [
        ([], None),
        ([("grace",)], "grace"),
        ([("ada",)], None),
        ([("reader",)], None),
        ([("stranger",)], None),
        ([("helper[bot]",)], None),
        ([("grace", "APPROVED", OLDER)], None),
        ([("grace", "COMMENTED")], None),
        ([("grace", "DISMISSED")], None),
        ([("grace",), ("grace", "COMMENTED")], "grace"),
        ([("grace",), ("grace", "CHANGES_REQUESTED")], None),
        ([("grace", "CHANGES_REQUESTED"), ("grace",)], "grace"),
        ([("reader",), ("stranger",), ("lin",)], "lin"),
        ([("grace",), *[("reader", "COMMENTED")] * 120, ("grace", "CHANGES_REQUESTED")], None),
    ],
)
def test_only_the_latest_decision_of_another_writer_on_this_head_counts(github, ask, reviews, expected):
    for review in reviews:
        github.review(*review)

    assert ask() == expected


def test_whoever_pushed_or_wrote_the_head_cannot_approve_it(github, ask):
    github.review("grace")
    assert ask(pusher="Grace") is None

    github.commit_author = "grace"
    assert ask() is None


def test_an_approval_of_a_later_head_does_not_reach_back(github, ask):
    github.review("grace")

    assert ask(head=OLDER) is None


def test_a_deleted_account_and_giteas_dismissed_review_do_not_count(github, ask):
    github.review("grace")
    github.reviews[0]["dismissed"] = True
    github.reviews.append({"user": None, "state": "APPROVED", "commit_id": HEAD})

    assert ask() is None


@pytest.mark.parametrize("pattern", ["reviews", r"pulls/\d+$", "commits", "permission"])
@pytest.mark.parametrize("status", [403, 500])
def test_what_cannot_be_read_is_no_approval(github, ask, pattern, status):
    github.review("grace")
    github.fail("GET", pattern, status)

    with pytest.raises(ApiError):
        ask()


def test_an_answer_of_another_shape_is_no_approval(github, ask):
    github.fail("GET", "reviews", 200)

    with pytest.raises(ApiError, match="unexpected shape"):
        ask()


def test_unreadable_reviews_keep_the_base_rules_and_the_comment_says_why(repo, github):
    repo.commit(GREEN)
    repo.push(LOOSENING)
    github.review("grace")
    github.fail("GET", "reviews", 403)

    assert repo.pull_request().code == 1
    assert "Reviews could not be read" in github.comment
