"""Whether a candidate searches well enough to be worth rebuilding an index for."""

from typing import NamedTuple

from wordvec.evaluation.exam import ALL, Changes
from wordvec.evaluation.settings import GateSettings

_BEYOND_CHANCE, _LIKELY = 2, 1  # standard errors


class Verdict(NamedTuple):
    reason: str
    promote: bool = False
    clearly_worse: bool = False


class Comparison(NamedTuple):
    """A candidate against another model."""

    label_free: Changes
    judged: Changes

    @property
    def deciding(self) -> Changes:
        """A user's own queries come first."""
        return self.judged or self.label_free

    @property
    def by_language(self) -> Changes:
        """From the user's queries where they cover a language."""
        both = self.label_free | self.judged
        return {name: change for name, change in both.items() if name != ALL} or self.deciding

    def figures(self) -> str:
        return ", ".join(
            f"{name} nDCG@10 {change.new:.3f} against {change.old:.3f} ({change.gain:+.1%})"
            for name, change in self.by_language.items()
        )


def decide(comparison: Comparison, settings: GateSettings, *, is_old: bool = False) -> Verdict:
    """`is_old` says that the champion is past its age."""
    if not comparison.deciding:
        why = "as it knows the current documents and too few queries tell them apart"
        return Verdict(f"the candidate becomes the champion, {why}", promote=True)
    overall, figures = comparison.deciding[ALL], comparison.figures()
    if any(c.falls(settings.max_loss, _BEYOND_CHANCE) for c in comparison.by_language.values()):
        reason = f"the champion stays, as the candidate is clearly worse: {figures}"
        return Verdict(reason, clearly_worse=True)

    is_worse = overall.falls(settings.min_gain, _BEYOND_CHANCE)
    clearly_better = {
        name
        for name, change in comparison.label_free.items()
        if name != ALL and change.rises(max(settings.max_loss, settings.min_gain), _BEYOND_CHANCE)
    }
    if is_worse:  # then only a language that the user's queries say nothing about can make up
        clearly_better -= comparison.deciding.keys()
    if overall.rises(settings.min_gain, 0 if comparison.judged else _LIKELY):
        why = "as it is better"
    elif clearly_better:
        why = f"as it is clearly better on the {' and '.join(sorted(clearly_better))} documents"
    elif is_old and not is_worse:
        why = "as it is not worse and the champion is old"
    else:
        needed = f"a new one must gain {settings.min_gain:.1%}, and not by chance"
        return Verdict(f"the champion stays, as {needed}: {figures}")
    return Verdict(f"the candidate becomes the champion, {why}: {figures}", promote=True)


def shows_harm(comparison: Comparison, settings: GateSettings) -> bool:
    """From a model without some suspect text against one with it."""
    overall = (changes[ALL] for changes in comparison if changes)
    return any(change.rises(settings.min_gain, _BEYOND_CHANCE) for change in overall)
