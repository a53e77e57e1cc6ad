"""What calls will cost, what one did cost, and whether the caps allow another."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.models.registry import OpenedModel
from dreaming.records.calls import Caps, Charge, Estimate, Reply
from dreaming.records.contents import StoreSettings
from dreaming.records.times import later
from dreaming.text.display import count
from dreaming.text.tokens import cautious

_ANSWER = 0.25  # The share of its limit that an answer is expected to use.


def month_before(now: str) -> str:
    return later(now, days=-30)


def estimate(calls: Sequence[tuple[OpenedModel, int]]) -> Estimate:
    """From each call's model and input tokens."""
    return Estimate(
        len(calls),
        sum(tokens for _, tokens in calls),
        sum(int(_ANSWER * offer.profile.max_output) for offer, _ in calls),
        round(sum(offer.price(tokens, int(_ANSWER * offer.profile.max_output)) for offer, tokens in calls), 4),
        round(sum(offer.price(tokens, offer.profile.max_output) for offer, tokens in calls), 4),
        any(offer.assumed for offer, _ in calls),
    )


def over_cap(wanted: Charge, earlier: Sequence[Charge], caps: Caps) -> tuple[str, str] | None:
    """The cap that forbids the call, if one does, and why. `wanted` is the most that it can cost."""
    own = [each for each in earlier if each.run == wanted.run]
    if len(own) >= caps.calls:
        reached = f"This run has reached its cap of {count(caps.calls, 'call')}."
        return "calls", f"{reached} Run again, or raise calls under [caps]"
    periods = (
        ("month", "30 days", earlier, "Wait"),
        ("day", "today", [each for each in earlier if each.at >= wanted.at[:10]], "Wait until tomorrow"),
        ("run", "this run", own, "Run again"),
    )
    for key, period, charges, advice in periods:
        spent, cap = sum(each.usd for each in charges), getattr(caps, key)
        if wanted.usd and spent + wanted.usd > cap:
            return key, (
                f"The next call could cost ${wanted.usd:.2f}, and ${spent:.2f} of the cap of ${cap:.2f} for {period} "
                f"is spent. {advice if wanted.usd <= cap else 'Choose a cheaper model'}, or raise {key} under [caps]"
            )
    return None


def over_allowance(wanted: Charge, today: Sequence[Charge], store_settings: StoreSettings) -> str:
    limits, spent = store_settings.allowance, store_settings.allowance.spent + sum(each.usd for each in today)
    if 0 < limits.calls <= sum(each.run == wanted.run for each in today):
        return (
            f"{store_settings.settings} allows {count(limits.calls, 'call')} in a run. Run again, or raise maxLlmCalls."
        )
    if limits.day and (spent >= limits.day or spent + wanted.usd > limits.day):
        return (
            f"The next call could cost ${wanted.usd:.2f}, and ${spent:.2f} of the ${limits.day:.2f} a day that "
            f"{store_settings.settings} allows is spent. Wait until tomorrow, or raise it."
        )
    return ""


def settled(reserved: Charge, reply: Reply, offer: OpenedModel) -> Charge:
    charge = replace(reserved, outcome=reply.fault or "ok")
    if reply.fault == "timeout":  # The answer may have been made and billed all the same.
        return replace(charge, usd=charge.usd * reply.attempts)
    read, written = max(0, reply.input_tokens), max(0, reply.output_tokens)
    unreported = not read and reply.usd is None and reply.fault in (None, "invalid", "cut-off", "refusal")
    if unreported:
        read, written = charge.input_tokens, charge.output_tokens if reply.fault == "cut-off" else cautious(reply.text)
    usd = offer.price(read, written) if reply.usd is None or offer.own_price else max(0, reply.usd)
    assumed = unreported or (reply.usd is None and offer.assumed and bool(read))
    return replace(charge, input_tokens=read, output_tokens=written, usd=round(usd, 6), assumed=assumed)
