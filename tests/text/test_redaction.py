"""Secrets and personal data are removed from text, and reach no output and no file of ours."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreaming.text.redaction import excerpt, redact

RANDOM = "q7Zr2LmX9vKp4TnB8wYc3HdF6sGj1AeU5oRi"
# Built from parts, so that no scanner takes this file for a leak.
TOKEN_PREFIXES = [
    "sk-" + "ant-api03-",
    "sk-",
    "gh" + "p_",
    "github_" + "pat_",
    "gl" + "pat-",
    "xox" + "b-12-",
    "sk_" + "live_",
    "AI" + "za",
    "np" + "m_",
    "h" + "f_",
    "pypi-" + "AgE",
    "ya" + "29.",
]
GITHUB_TOKEN = "gh" + f"p_{RANDOM}"
# Each is a text, and the part of it that must not survive.
SECRETS = [
    *[(f"use {prefix}{RANDOM} here", RANDOM) for prefix in TOKEN_PREFIXES],
    ("id AKI" + "AQ7ZR2LMX9VKP4TNB", "Q7ZR2LMX9VKP4TNB"),
    (f"eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.{RANDOM}", RANDOM),
    (f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n\n{RANDOM}\n-----END RSA PRIVATE KEY-----", RANDOM),
    (f"-----BEGIN OPENSSH PRIVATE KEY-----\n{RANDOM}", RANDOM),
    ("postgres://app:pl4in/w@rd@db.internal:5432/shop", "w@rd"),
    ("redis://:swordfish@localhost", "swordfish"),
    ("export DB_PASSWORD=swordfish", "swordfish"),
    ("PGPASSWORD='sword fish' psql", "fish"),
    ('{"client_secret": "sword fish"}', "fish"),
    ('{\\"apiKey\\": \\"swordfish\\"}', "swordfish"),
    ("password: swordfish", "swordfish"),
    ("the password for staging is sw0rdfish!", "sw0rdfish"),
    ("log in with password hunter22", "hunter22"),
    ("mysql -u root -pswordfish shop", "swordfish"),
    ("deploy --token swordfish", "swordfish"),
    ("curl -u admin:swordfish localhost", "swordfish"),
    (f"curl -H 'Authorization: Bearer {RANDOM}'", RANDOM),
    ("https://example.com/x?access_token=swordfish&a=1", "swordfish"),
    (f"the signing key we rotated to, {RANDOM}, works", RANDOM),
    (f"{RANDOM} is the new token", RANDOM),
    ("aws secret q7Zr2LmX9vKp4/TnB8wYc3HdF6/sGj1AeU5oRiQx", "TnB8wYc3HdF6"),
    ("API_KEY=" + "3f9a1c2e" * 5, "3f9a1c2e"),
    ("mail someone.else+x@mail.example.org", "someone"),
    ("call +44 20 7946 0958", "7946"),
    ("call +14155550132", "5550132"),
    ("call (415) 555-0132", "0132"),
    ("call 415-555-0132.", "0132"),
    ("my phone is 020 7946 0958", "7946"),
    ("ship to 742 Example Park Avenue, Apt 4", "Example"),
]
HARMLESS = [
    "the token fix is in 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "key change: see 9fceb02 and 9fceb02d0ae5",
    "auth session 123e4567-e89b-42d3-a456-426614174000 expired",
    "clone git@example.com:acme/shop.git",
    "install react@18.2.0 and @scope/pkg",
    "PASSWORD=$DB_PASSWORD and token: ${{ secrets.TOKEN }}",
    "max_tokens=4096, and the token is invalid",
    "the token: it expires too early",
    "src/auth/TokenRefreshMiddlewareTest.java and key getAccessTokenForCurrentUser",
    "2026-03-02T09:00:00+01:00, version 1.22.333, 192.168.100.200, run 21662191208",
    "http://localhost:3000/users/@me",
    "use the task-runner-configuration-file, 3 different ways",
]


@pytest.mark.parametrize(("text", "secret"), SECRETS)
def test_secrets_and_personal_data_are_removed(text, secret):
    assert secret not in redact(text)
    assert "[redacted" in redact(text)


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_ids_and_code_are_not_secrets(text):
    assert redact(text) == text


@given(planted=st.sampled_from(SECRETS), padding_count=st.integers(0, 90), key_size=st.sampled_from([0, 3000, 50_000]))
def test_no_cut_leaves_part_of_a_secret_or_of_a_marker(planted, padding_count, key_size):
    text, secret = planted
    text = ". " * padding_count + text + " and so on" * 500
    if key_size:
        # A long key shrinks to a marker, which pulls what follows it in front of the cut.
        text = f"sk-{'a1' * key_size} {text}"
    kept = excerpt(text, 120)
    assert secret[:5] not in kept.replace("password", "")  # That word has the "sword" of "swordfish" in it.
    assert kept.count("[") == kept.count("]")


def save_session_full_of(machine, token):
    session = machine.session()
    session.says(f"use pnpm, not npm. My token is {token}")
    session.says(f"always use {token} for pushes")
    session.is_refused(f"GITHUB_TOKEN={token} gh api x", f"not with {token}")
    session.says("x " * 990 + token)
    session.runs(f"tool --auth={token} --nope", f"unknown flag: --nope ({token})", failed=True)
    session.runs(f"tool --auth={token}")
    session.replies(f"It failed because the credential {token} has no scope for that.")
    session.says("ok")
    session.calls("Grep", {"pattern": token})
    session.record("pr-link", prUrl=f"https://{token}@example.com/pull/1")
    session.save(machine.home)


def test_a_planted_secret_is_in_no_output_and_no_byte_that_we_write(machine):
    for _ in range(3):
        save_session_full_of(machine, GITHUB_TOKEN)
    start_of_secret = RANDOM[:8]

    outputs = []
    for command in (["mine"], ["run"], ["review"], ["apply", "--all"], ["log"], ["why", "pnpm"]):
        outputs.append(machine.cli(*command).output)
        outputs.append(machine.cli(*command, "--json").output)
    assert "[redacted token]" in outputs[0]
    for output in outputs:
        assert start_of_secret not in output

    written = [path for path in machine.folder.rglob("*") if path.is_file() and path.suffix != ".jsonl"]
    assert machine.index in written
    for path in written:
        assert start_of_secret.encode() not in path.read_bytes()


def test_a_secret_already_in_memory_is_not_shown_and_survives_apply_and_undo(machine):
    machine.hears_rules(1)
    file = machine.write("AGENTS.md", f"Deploy with {GITHUB_TOKEN}\n")
    before = file.read_bytes()
    for command in (["mine"], ["run"], ["apply", "--all"], ["why", "Deploy"]):
        result = machine.cli(*command, "--store", "instructions:AGENTS.md", "--json")
        assert RANDOM not in result.output
    assert file.read_bytes().startswith(before + b"\n<!--")
    assert machine.undo().files == (str(file),)
    assert file.read_bytes() == before


def test_the_end_of_a_reply_is_redacted_with_the_paragraphs_before_it(machine):
    session = machine.session()
    session.replies(f"Here is the new key.\n\n{RANDOM}")
    session.says("no, rotate it")
    session.save(machine.home)
    (signal,) = machine.signals("redirection")
    assert signal.evidence[0].context == "Here is the new key.\n\n[redacted secret]"
