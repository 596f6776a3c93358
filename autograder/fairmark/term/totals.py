"""From each assignment's percentage to the term's, exactly."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from fairmark.term.settings import Group


def term_total(
    groups: Mapping[str, Group], shares: Iterable[tuple[str, Fraction]]
) -> Fraction | None:
    """In per cent, from the group and the share earned of each assignment that counts.

    A group in which nothing counts yet leaves its weight to the others. None if nothing counts.
    """
    by_group: dict[str, list[Fraction]] = {}
    for group, share in shares:
        by_group.setdefault(group, []).append(share)
    earned = weights = Fraction()
    for name, own in by_group.items():
        dropped = min(groups[name].drop_lowest, len(own) - 1)
        kept, weight = sorted(own)[dropped:], Fraction(str(groups[name].weight))
        earned += weight * sum(kept) / len(kept)
        weights += weight
    return 100 * earned / weights if weights else None
