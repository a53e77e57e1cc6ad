"""What calls to a model will cost, what one did cost, and whether the caps allow another."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.models.registry import OpenedModel
from dreaming.records.calls import Caps, Charge, Estimate, Reply
from dreaming.records.contents import StoreSettings
from dreaming.records.times import later
from dreaming.text.display import count
from dreaming.text.tokens import cautious

_EXPECTED_OUTPUT_SHARE = 0.25  # How much of its limit an answer is expected to use.
_DAYS_IN_MONTH = 30
_DAY_LENGTH = len("2026-03-01")
_ESTIMATE_DECIMALS = 4
_CHARGE_DECIMALS = 6

# After these faults, as after none, the model did write an answer, and that is billed.
_BILLED_FAULTS = ("invalid", "cut-off", "refusal")


class _Period(Struct, frozen=True):
    """A span of time that has a cap in dollars."""

    key: str  # The name of its cap under [caps].
    label: str
    cap: float
    spent: float
    advice: str  # How to get to the next such period.


def month_before(now: str) -> str:
    """Return the time from which calls count towards the monthly cap."""
    return later(now, days=-_DAYS_IN_MONTH)


def estimate(calls: Sequence[tuple[OpenedModel, int]]) -> Estimate:
    """Return what some calls are likely to cost. Each is given as its model and its input tokens."""
    total_input_tokens = 0
    total_output_tokens = 0
    expected_prices = []
    highest_prices = []
    for model, input_tokens in calls:
        output_tokens = int(_EXPECTED_OUTPUT_SHARE * model.profile.max_output)
        total_input_tokens += input_tokens
        total_output_tokens += output_tokens
        expected_prices.append(model.price(input_tokens, output_tokens))
        highest_prices.append(model.price(input_tokens, model.profile.max_output))
    return Estimate(
        calls=len(calls),
        input_tokens=total_input_tokens,
        output_tokens=total_output_tokens,
        usd=round(sum(expected_prices), _ESTIMATE_DECIMALS),
        most_usd=round(sum(highest_prices), _ESTIMATE_DECIMALS),
        assumed=any(model.assumed for model, _ in calls),
    )


def over_cap(wanted: Charge, earlier: Sequence[Charge], caps: Caps) -> tuple[str, str] | None:
    """Return the key of the cap that forbids a call and a message that says why, or None if no cap does.

    `wanted` is the most that the call can cost, and `earlier` holds the calls of the last 30 days.
    """
    this_run = _charges_in_run(earlier, wanted.run)
    if len(this_run) >= caps.calls:
        cause = f"This run has reached its cap of {count(caps.calls, 'call')}."
        return "calls", f"{cause} Run again, or raise calls under [caps]"
    if not wanted.usd:
        return None

    day = wanted.at[:_DAY_LENGTH]
    today = [charge for charge in earlier if charge.at >= day]
    periods = (
        _Period(key="month", label="30 days", cap=caps.month, spent=_total_usd(earlier), advice="Wait"),
        _Period(key="day", label="today", cap=caps.day, spent=_total_usd(today), advice="Wait until tomorrow"),
        _Period(key="run", label="this run", cap=caps.run, spent=_total_usd(this_run), advice="Run again"),
    )
    for period in periods:
        if period.spent + wanted.usd > period.cap:
            return period.key, _explain_cap(period, wanted)
    return None


def over_allowance(wanted: Charge, today: Sequence[Charge], store_settings: StoreSettings) -> str:
    """Return why the limits in a store's own settings forbid a call, or "" if they allow it.

    `wanted` is the most that the call can cost, and `today` holds our calls so far today.
    """
    limits = store_settings.allowance
    settings_file = store_settings.settings

    calls_in_run = len(_charges_in_run(today, wanted.run))
    if limits.calls > 0 and calls_in_run >= limits.calls:
        # maxLlmCalls is the name of that limit in Etienne, the system whose store is the `skills` format.
        return f"{settings_file} allows {count(limits.calls, 'call')} in a run. Run again, or raise maxLlmCalls."

    spent = limits.spent + _total_usd(today)
    is_over_daily_limit = spent >= limits.day or spent + wanted.usd > limits.day
    if limits.day and is_over_daily_limit:
        return (
            f"The next call could cost ${wanted.usd:.2f}, and ${spent:.2f} of the ${limits.day:.2f} a day that "
            f"{settings_file} allows is spent. Wait until tomorrow, or raise it."
        )
    return ""


def final_charge(reserved: Charge, reply: Reply, model: OpenedModel) -> Charge:
    """Return what a call really cost, from its reply and the charge that was reserved before it was sent."""
    charge = replace(reserved, outcome=reply.fault or "ok")
    if reply.fault == "timeout":  # The answer may have been made and billed all the same.
        return replace(charge, usd=reserved.usd * reply.attempts)

    input_tokens = max(0, reply.input_tokens)
    output_tokens = max(0, reply.output_tokens)
    was_billed = reply.fault is None or reply.fault in _BILLED_FAULTS
    is_usage_guessed = was_billed and input_tokens == 0 and reply.usd is None
    if is_usage_guessed:
        input_tokens = reserved.input_tokens
        output_tokens = reserved.output_tokens if reply.fault == "cut-off" else cautious(reply.text)

    usd = model.price(input_tokens, output_tokens)
    if reply.usd is not None and not model.own_price:
        usd = max(0, reply.usd)
    is_price_guessed = reply.usd is None and model.assumed and input_tokens > 0
    return replace(
        charge,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        usd=round(usd, _CHARGE_DECIMALS),
        assumed=is_usage_guessed or is_price_guessed,
    )


def _explain_cap(period: _Period, wanted: Charge) -> str:
    advice = period.advice
    if wanted.usd > period.cap:  # It would not fit in the next period either.
        advice = "Choose a cheaper model"
    return (
        f"The next call could cost ${wanted.usd:.2f}, and ${period.spent:.2f} of the cap of ${period.cap:.2f} "
        f"for {period.label} is spent. {advice}, or raise {period.key} under [caps]"
    )


def _charges_in_run(charges: Iterable[Charge], run_id: str) -> list[Charge]:
    return [charge for charge in charges if charge.run == run_id]


def _total_usd(charges: Iterable[Charge]) -> float:
    return sum(charge.usd for charge in charges)
