"""Whether a rule is more confident, by a margin, than every rule with a shorter antecedent and the same consequent."""

from fractions import Fraction

import numpy as np

from streammine.mining.arrays import Flags, Ids, Rows, Values
from streammine.mining.itemsets import MISSING, find, hash_of, items_at
from streammine.mining.jit import kernel
from streammine.mining.measures import Contingency, compare
from streammine.mining.ruleset import Rules
from streammine.mining.workspace import Workspace, check_stop


def improves(rules: Rules, margin: Fraction, workspace: Workspace) -> Flags:
    """Which rules beat every shorter one by the margin. A shorter rule that is not among them is too weak to matter."""
    rivals = np.full(rules.size, MISSING)
    shorter = workspace.empty("shorter rule", int(rules.sides.lengths.max(initial=0)), np.uint32)
    _find_rivals(rules, rules.sides.hashed(workspace), float(margin), rivals, shorter, workspace.control)
    both, left, *_ = rules.contingency(0)
    passes = compare(_gain, Contingency(both, left, both[rivals], left[rivals]), margin) >= 0
    passes[rivals == MISSING] = True
    return passes


def _gain(counts: Contingency) -> tuple[Values, Values]:
    """A rule's confidence less its rival's, as a ratio. The last two columns hold the rival's counts."""
    both, left, rival_both, rival_left = counts
    return both * rival_left - rival_both * left, left * rival_left


@kernel
def _find_rivals(rules: Rules, slots: Ids, margin: float, rivals: Rows, shorter: Ids, control: Rows) -> None:
    """Find for each rule the most confident shorter one, or any that it clearly fails to beat."""
    both = rules.sides.counts
    left = rules.antecedent_counts
    for row in range(len(rivals)):
        check_stop(control)
        items = items_at(rules.sides, row)
        split = 0
        while not items[split] & 1:
            split += 1
        # All the subsets of an antecedent are antecedents too, so the limit on those keeps it short.
        for chosen in range((1 << split) - 2, 0, -1):
            length = 0
            for at in range(len(items)):
                shorter[length] = items[at]
                length += at >= split or chosen >> at & 1 == 1
            rival = find(rules.sides, slots, shorter[:length], hash_of(shorter[:length]))
            best = rivals[row]
            if rival != MISSING and (best == MISSING or both[rival] * left[best] > both[best] * left[rival]):
                rivals[row] = rival
                if both[row] / left[row] - both[rival] / left[rival] < margin - 1e-9:
                    break
