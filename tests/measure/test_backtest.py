"""`backtest`, which replays a history night by night."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.machine import RULES

import dreaming


def backtest(machine):
    return dreaming.backtest(machine.at(0).options())


def guess_the_wrong_path(machine, session_count):
    for _ in range(session_count):
        machine.session().reads("config/shop.yml", missing=True).reads("config/shop.toml").save(machine.home)


def test_it_counts_the_repeats_that_a_lesson_was_waiting_for_and_writes_nothing(machine):
    machine.hears(*["use pnpm, not npm"] * 5)
    guess_the_wrong_path(machine, session_count=3)
    before = machine.snapshot()
    result = backtest(machine)

    correction, wrong_guess = result.lessons
    assert correction.kind == "correction"
    assert correction.first_at.startswith("2026-03-02")
    assert correction.repeats == 4
    assert correction.waiting == 4
    assert wrong_guess.kind == "wrong-guess"
    assert wrong_guess.first_at.startswith("2026-03-07")
    assert wrong_guess.repeats == 2
    assert wrong_guess.waiting == 1

    tokens_of_the_first = result.nights[1].tokens
    tokens_of_both = result.tokens
    assert 0 < tokens_of_the_first < tokens_of_both
    assert result.tokens_loaded == 6 * tokens_of_the_first + tokens_of_both

    text = machine.cli("backtest").stdout
    assert "First said 2026-03-02, and repeated in 4 sessions since." in text
    assert "not that the agent would have obeyed" in text
    assert machine.snapshot() == before
    assert not dreaming.pending(machine.options())


def test_a_lesson_is_not_waiting_on_the_day_that_it_is_learned(machine):
    for hour in range(4):
        machine.session(at=f"2026-03-02T0{hour}:00:00Z").says("use pnpm, not npm").save(machine.home)
    assert backtest(machine).repeats == 3
    assert backtest(machine).waiting == 0


def test_a_reversed_wish_leaves_memory(machine):
    machine.hears("use yarn, not npm", "use yarn, not npm", "from now on use pnpm, not yarn")
    assert backtest(machine).nights[-1].retired == ("Use yarn, not npm.",)


def start_afresh(machine):
    """Remove the sessions and the ledger, since Hypothesis gives all its examples the same machine."""
    for path in [*machine.home.rglob("*.jsonl"), *machine.ledger.glob("*")]:
        path.unlink()
    machine.days = 0


LATER_MESSAGES = st.sampled_from(
    [*RULES, "from now on use npm, not pnpm", "never edit the generated client, it is rebuilt"]
)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(new_messages=st.lists(LATER_MESSAGES, min_size=1, max_size=3), message_on_resuming=LATER_MESSAGES)
def test_changing_later_sessions_changes_no_earlier_night(machine, new_messages, message_on_resuming):
    start_afresh(machine)
    machine.hears(RULES[0], RULES[0], RULES[1])
    resumed = machine.session().says(RULES[1])
    resumed.save(machine.home)
    guess_the_wrong_path(machine, session_count=2)
    earlier_nights = backtest(machine).nights
    assert sum(len(night.added) for night in earlier_nights) == 3

    # Mining looks ahead for a prompt that is resent, for a fork, and for a missing file that turns up.
    resumed.says(message_on_resuming, timestamp="2026-03-20T09:00:00Z").save(machine.home)
    fork = machine.session()
    fork.records[:0] = [record | {"sessionId": fork.id} for record in resumed.records[:3]]
    fork.reads("config/shop.yml").save(machine.home)
    machine.hears(*new_messages)
    machine.write("CLAUDE.md", f"- {RULES[0]}\n")

    nights = backtest(machine).nights
    assert len(nights) > len(earlier_nights)
    assert nights[: len(earlier_nights)] == earlier_nights


def test_each_proposed_lesson_says_when_it_was_first_said(machine):
    machine.hears(*["use pnpm, not npm"] * 3)
    assert "First said 2026-03-02, and repeated in 2 sessions since." in machine.cli("run").stdout


def test_it_refuses_what_it_cannot_do_and_says_when_it_found_nothing(machine):
    assert "Leave out --model" in machine.cli("backtest", "--model", "claude-cli").stderr
    assert "one project" in machine.cli("backtest", "--all-projects").stderr
    assert "Found no transcripts" in machine.cli("backtest").stderr


def test_a_models_lesson_is_counted_from_the_messages_that_it_cites_and_called_hindsight(machine):
    machine.hears("do the docs need updating?", "and the docs?", "what about the docs", "docs too?")
    machine.propose(machine.lesson("Update the docs with each change.", "docs"))
    backtest = dreaming.backtest(machine.at(1).options())
    (hit,) = backtest.lessons
    assert (hit.hindsight, hit.repeats, hit.waiting) == (True, 3, 2)
    assert backtest.waiting == 0
    assert "That is hindsight" in machine.cli("backtest").stdout
