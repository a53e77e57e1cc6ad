"""`check` raises an alarm only for what is surely a live credential."""

import pytest

import dreaming

KEY = "q7Zr2LmX9vKp" + "4TnB8wYc3HdF6sGj1AeU5oRi"


def audit_of(machine, text):
    machine.write("CLAUDE.md", f"# Setup\n\n{text}\n")
    audit = dreaming.check(machine.options(), repo_only=True)
    sure = [finding.line for finding in audit.findings if finding.kind == "secret"]
    doubtful = [finding.line for finding in audit.nominated if finding.kind == "secret"]
    return sure, doubtful


@pytest.mark.parametrize(
    "text",
    [
        "Push with gh" + f"p_{KEY}.",
        f"-----BEGIN RSA PRIVATE KEY-----\n{KEY}\n-----END RSA PRIVATE KEY-----",
        f"SESSION_SECRET={KEY}",
        f"Connect to postgres://app:{KEY}@db.shop.net/shop",
    ],
)
def test_a_live_credential_is_reported(machine, text):
    assert audit_of(machine, text) == ([3], [])


@pytest.mark.parametrize("text", ["The staging password is Glacier2031!", f"The old token, {KEY}, has no scope."])
def test_what_only_may_be_one_has_low_confidence(machine, text):
    assert audit_of(machine, text) == ([], [3])


@pytest.mark.parametrize(
    "text",
    [
        f"The deploy key is ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{KEY}",
        f"SIGNING_PUBLIC_KEY={KEY}",
        f"-----BEGIN PUBLIC KEY-----\n{KEY}\n-----END PUBLIC KEY-----",
        "The file starts with `-----BEGIN PRIVATE KEY-----`.",
        "DB_PASSWORD=$(grep DB_PASSWORD .env | cut -d= -f2)",
        "- `password`: the user's password",
        "Use `postgres://user:pass@host/db`.",
        "DATABASE_URL=postgres://shop:shop_local@localhost:5432/shop",
        "POSTGRES_PASSWORD=postgres",
        "JWT_SECRET=dev-secret-change-in-production",
        "Log in with the password admin123.",
        "GITHUB_TOKEN=gh" + "p_" + "x" * 36,
    ],
)
def test_what_gives_nothing_away_is_no_finding(machine, text):
    assert audit_of(machine, text) == ([], [])
