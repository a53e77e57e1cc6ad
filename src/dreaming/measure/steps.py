"""The steps of everyday work that show in an agent's calls. A rule about one applies each time that it is taken."""

import re

from msgspec import Struct


class WorkStep(Struct, frozen=True):
    when: str
    words: str  # A pattern for how a rule or a request names it.
    calls: tuple[str, ...]


_PULL_REQUEST = r"(?:prs?|pull requests?|merge requests?)\b(?! (?:comment|review|feedback))"

STEPS = {
    "pull-request": WorkStep(
        "when opening a pull request",
        rf"(?:open|creat|rais|mak|submit)\w*\b.{{0,30}}\b{_PULL_REQUEST}",
        ("gh pr create", "glab mr create", "create_pull_request", "create_merge_request"),
    ),
    "issue": WorkStep(
        "when filing an issue",
        r"(?:open|creat|fil)\w*(?: [\w-]+){0,4} (?:issues?|tickets?)\b",
        ("gh issue create", "glab issue create", "create_issue", "issue_write", "save_issue"),
    ),
    "sync": WorkStep(
        "when updating a branch",
        r"(?:merge|merging|rebas\w+|pull(?:ing)?)\b(?! request)",
        ("git merge", "git rebase", "git pull"),
    ),
    "branch": WorkStep(
        "when creating a branch",
        r"(?:creat|start|nam)\w*(?: [\w/-]+){0,3} branch(?:es)?\b",
        ("git checkout -b", "git switch -c", "git worktree add"),
    ),
    "commit": WorkStep("when committing", r"commit(?:s|ting)?\b", ("git commit", "jj commit")),
    "push": WorkStep("when pushing", r"push(?:ing)?\b", ("git push", "jj git push")),
    "testing": WorkStep(
        "when running tests",
        r"run(?:ning)?\b.{0,20}\btests?\b",
        (
            *("pytest", "jest", "vitest", "rspec", "go test", "cargo test", "make test", "mvn test"),
            *("npm test", "npm run test", "pnpm test", "yarn test"),
        ),
    ),
    "dependencies": WorkStep(
        "when installing dependencies",
        r"install(?:s|ing)?\b",
        (
            *("npm install", "npm i", "pnpm add", "pnpm install", "yarn add", "yarn install", "bun add"),
            *("pip install", "uv add", "uv pip install", "poetry add", "cargo add", "go get", "bundle add"),
        ),
    ),
}
_ANY_STEP = re.compile("|".join(rf"\b({step.words})" for step in STEPS.values()), re.IGNORECASE)


def _name(match: re.Match[str] | None) -> str:
    return list(STEPS)[match.lastindex - 1] if match and match.lastindex else ""


def step_in(text: str) -> str:
    """The name of the first step that a text mentions, or nothing."""
    return _name(_ANY_STEP.search(text))


def step_opening(order: str) -> str:
    """The name of the step that is an order's own verb, or nothing."""
    return _name(_ANY_STEP.match(re.sub(r"(?i)^(?:always|never|only|don'?t|do not) ", "", order)))
