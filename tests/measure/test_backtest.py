from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.machine import RULES

import dreaming


def backtest(machine):
    return dreaming.backtest(machine.at(0).options())


def test_it_counts_the_repeats_that_a_lesson_was_waiting_for_and_writes_nothing(machine):
    machine.hears(*["use pnpm, not npm"] * 5)
    for _ in range(3):
        machine.session().reads("config/shop.yml", missing=True).reads("config/shop.toml").save(machine.home)
    before, found = machine.snapshot(), backtest(machine)
    assert [(each.kind, each.first_at[:10], each.repeats, each.waiting) for each in found.lessons] == [
        ("correction", "2026-03-02", 4, 4),
        ("wrong-guess", "2026-03-07", 2, 1),
    ]
    first, both = found.nights[1].tokens, found.tokens
    assert 0 < first < both
    assert found.tokens_loaded == 6 * first + both
    text = machine.cli("backtest").stdout
    assert "First said 2026-03-02, and repeated in 4 sessions since." in text
    assert "does not show that the agent would have obeyed" in text
    assert machine.snapshot() == before
    assert not dreaming.pending(machine.options())


def test_a_lesson_is_not_waiting_on_the_day_that_it_is_learned(machine):
    for hour in range(4):
        machine.session(at=f"2026-03-02T0{hour}:00:00Z").says("use pnpm, not npm").save(machine.home)
    assert (backtest(machine).repeats, backtest(machine).waiting) == (3, 0)


def test_a_reversed_wish_leaves_memory(machine):
    machine.hears("use yarn, not npm", "use yarn, not npm", "from now on use pnpm, not yarn")
    assert backtest(machine).nights[-1].retired == ("Use yarn, not npm.",)


LATER = st.sampled_from([*RULES, "from now on use npm, not pnpm", "never edit the generated client, it is rebuilt"])


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(new=st.lists(LATER, min_size=1, max_size=3), resumed=LATER)
def test_changing_later_sessions_changes_no_earlier_night(machine, new, resumed):
    """Also by what looks ahead: a prompt that is resent, a fork, and a missing file that turns up."""
    for path in [*machine.home.rglob("*.jsonl"), *machine.ledger.glob("*")]:
        path.unlink()
    machine.days = 0
    machine.hears(RULES[0], RULES[0], RULES[1])
    last = machine.session().says(RULES[1])
    last.save(machine.home)
    for _ in range(2):
        machine.session().reads("config/shop.yml", missing=True).reads("config/shop.toml").save(machine.home)
    earlier = backtest(machine).nights
    assert sum(len(each.added) for each in earlier) == 3

    last.says(resumed, timestamp="2026-03-20T09:00:00Z").save(machine.home)
    fork = machine.session()
    fork.records[:0] = [each | {"sessionId": fork.id} for each in last.records[:3]]
    fork.reads("config/shop.yml").save(machine.home)
    machine.hears(*new)
    machine.write("CLAUDE.md", f"- {RULES[0]}\n")
    nights = backtest(machine).nights
    assert len(nights) > len(earlier)
    assert nights[: len(earlier)] == earlier


def test_each_proposed_lesson_says_when_it_was_first_said(machine):
    machine.hears(*["use pnpm, not npm"] * 3)
    assert "First said 2026-03-02, and repeated in 2 sessions since." in machine.cli("run").stdout


def test_it_refuses_what_it_cannot_do_and_says_when_it_found_nothing(machine):
    assert "Leave out --model" in machine.cli("backtest", "--model", "claude-cli").stderr
    assert "one project" in machine.cli("backtest", "--all-projects").stderr
    assert "Found no transcripts" in machine.cli("backtest").stderr
