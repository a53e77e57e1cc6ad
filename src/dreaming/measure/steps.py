"""The steps of everyday work that show in an agent's calls. A rule about one applies each time that it is taken."""

import re

from msgspec import Struct

from dreaming.text.patterns import lazy_pattern


class WorkStep(Struct, frozen=True):
    """A step of work, as people name it and as an agent takes it."""

    when: str  # How a report describes it.
    words: str  # A pattern, with no group of its own, for how a rule or a request names it.
    calls: tuple[str, ...]  # The commands and MCP tools that take it.


# "PR" or "merge requests", but not "PR comment".
_PULL_REQUEST = r"(?:prs?|pull requests?|merge requests?)\b(?! (?:comment|review|feedback))"

STEPS = {
    "pull-request": WorkStep(
        when="when opening a pull request",
        words=rf"(?:open|creat|rais|mak|submit)\w*\b.{{0,30}}\b{_PULL_REQUEST}",  # "open a draft PR"
        calls=("gh pr create", "glab mr create", "create_pull_request", "create_merge_request"),
    ),
    "issue": WorkStep(
        when="when filing an issue",
        words=r"(?:open|creat|fil)\w*(?: [\w-]+){0,4} (?:issues?|tickets?)\b",  # "filing a new ticket"
        calls=("gh issue create", "glab issue create", "create_issue", "issue_write", "save_issue"),
    ),
    "sync": WorkStep(
        when="when updating a branch",
        words=r"(?:merge|merging|rebas\w+|pull(?:ing)?)\b(?! request)",  # "rebasing"
        calls=("git merge", "git rebase", "git pull"),
    ),
    "branch": WorkStep(
        when="when creating a branch",
        words=r"(?:creat|start|nam)\w*(?: [\w/-]+){0,3} branch(?:es)?\b",  # "start a feature branch"
        calls=("git checkout -b", "git switch -c", "git worktree add"),
    ),
    "commit": WorkStep(
        when="when committing",
        words=r"commit(?:s|ting)?\b",  # "committing"
        calls=("git commit", "jj commit"),
    ),
    "push": WorkStep(
        when="when pushing",
        words=r"push(?:ing)?\b",  # "pushing"
        calls=("git push", "jj git push"),
    ),
    "testing": WorkStep(
        when="when running tests",
        words=r"run(?:ning)?\b.{0,20}\btests?\b",  # "run the unit tests"
        calls=(
            "pytest",
            "jest",
            "vitest",
            "rspec",
            "go test",
            "cargo test",
            "make test",
            "mvn test",
            "npm test",
            "npm run test",
            "pnpm test",
            "yarn test",
        ),
    ),
    "dependencies": WorkStep(
        when="when installing dependencies",
        words=r"install(?:s|ing)?\b",  # "installing"
        calls=(
            "npm install",
            "npm i",
            "pnpm add",
            "pnpm install",
            "yarn add",
            "yarn install",
            "bun add",
            "pip install",
            "uv add",
            "uv pip install",
            "poetry add",
            "cargo add",
            "go get",
            "bundle add",
        ),
    ),
}

_STEP_NAMES = list(STEPS)
# The words for any step, such as "pushing". It has one group for each, in the order of their names.
_ANY_STEP = lazy_pattern("|".join(rf"\b({step.words})" for step in STEPS.values()), re.IGNORECASE)
_BEFORE_THE_VERB = lazy_pattern(r"(?i)^(?:always|never|only|don'?t|do not) ")  # The "Never " of "Never push".


def step_in(text: str) -> str:
    """Return the name of the first step that a text mentions, or nothing."""
    return _step_matched(_ANY_STEP.search(text))


def step_opening(order: str) -> str:
    """Return the name of the step that is an order's own verb, or nothing."""
    return _step_matched(_ANY_STEP.match(_BEFORE_THE_VERB.sub("", order)))


def _step_matched(match: re.Match[str] | None) -> str:
    if match is None or match.lastindex is None:
        return ""
    return _STEP_NAMES[match.lastindex - 1]
