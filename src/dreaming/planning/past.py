"""Which of a project's past proposals were for the same lesson as a new one."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from dreaming.records.changes import REFUSED, Proposal
from dreaming.records.lessons import Lesson, split_situation
from dreaming.records.signals import mostly_shared
from dreaming.text.compare import subsumes


def is_for_lesson(proposal: Proposal, lesson: Lesson) -> bool:
    """Return whether a proposal is for this lesson.

    That goes by subject or by evidence, never by wording alone, so that no rewording brings a rejected
    lesson back.
    """
    return proposal.key == lesson.key or mostly_shared(proposal.change.evidence, lesson.evidence)


class PastProposals:
    """All that was ever proposed for a project, ready to be matched with the lessons of one run."""

    def __init__(self, proposals: Sequence[Proposal], lesson_keys: Collection[str]) -> None:
        """Take the proposals, and the keys of all the run's lessons."""
        self._proposals = proposals
        self._lesson_keys = lesson_keys
        # These spare most proposals the full comparison. They hold positions in `proposals`.
        self._by_key = defaultdict(list)
        self._by_mark = defaultdict(list)
        self._refused = []
        for position, proposal in enumerate(proposals):
            self._by_key[proposal.key].append(position)
            for item in proposal.change.evidence:
                self._by_mark[item.mark].append(position)
            if proposal.change.status in REFUSED:
                self._refused.append(position)

    def for_lesson(self, lesson: Lesson) -> list[Proposal]:
        """Return the proposals that were made for this lesson, under its key or another."""
        under_its_key = [self._proposals[position] for position in self._by_key.get(lesson.key, ())]
        if lesson.finding:
            return under_its_key
        matching = self._matching(lesson)
        if not lesson.author:
            return matching

        # A model may draw two lessons from the same words. Neither then takes the other's change,
        # except that a refusal holds against a lesson that has no history of its own.
        under_other_keys = []
        for proposal in matching:
            if proposal.key == lesson.key:
                continue
            belongs_to_another_lesson = proposal.key in self._lesson_keys
            refusal_holds = proposal.change.status in REFUSED and not under_its_key
            if refusal_holds or not belongs_to_another_lesson:
                under_other_keys.append(proposal)
        return under_its_key + under_other_keys

    def _matching(self, lesson: Lesson) -> list[Proposal]:
        """Return the proposals with the lesson's key or evidence, or that were refused in its words."""
        candidates = {*self._by_key.get(lesson.key, ()), *self._refused}
        for item in lesson.evidence:
            candidates.update(self._by_mark.get(item.mark, ()))
        matching = []
        for position in sorted(candidates):
            proposal = self._proposals[position]
            if is_for_lesson(proposal, lesson) or _was_refused_in_these_words(proposal, lesson):
                matching.append(proposal)
        return matching


def _was_refused_in_these_words(proposal: Proposal, lesson: Lesson) -> bool:
    """Return whether a person turned down the same lesson when it stood on other messages."""
    change = proposal.change
    if change.status not in REFUSED or change.op != "add" or not lesson.do:
        return False
    when, do = split_situation(change.text)
    return subsumes(change.text, lesson.do, when=lesson.when) and subsumes(lesson.text, do, when=when)
