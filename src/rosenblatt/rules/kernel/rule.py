"""The kernel perceptron with a margin. A row z has the scores s = Σⱼ A[:, j] k(Sⱼ, z) over the
support vectors S. With its own class y and its best rival r:

    if s[y] − s[r] < 1:    z joins S as Sⱼ,    A[y, j] ← η,    A[r, j] ← −η

Two classes keep one row of A, which stands for A[1] − A[0].
"""

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_exactly, inlined
from rosenblatt.rules.kernel.blocks import LANES, Kernel, Scratch, add_scores, compare


@compiled_exactly
def learn(
    kernel: Kernel, Z: Floats, label: Integers, eta: Floats, scores: Floats,
    S: Floats, A: Floats, lead: Floats, scratch: Scratch,
) -> None:  # fmt: skip
    """Visit the rows Z in turn. `scores` are what the earlier support vectors give them.

    The new support vectors go into S, and their weights into A, which starts as zeros. `lead`
    receives s[y] − s[r] for each row.
    """
    count, G = 0, scratch.values
    for first in range(0, len(Z), LANES):
        # A block is scored at once. G then carries each update to the scores of its later rows.
        block, s = Z[first : first + LANES], scores[first // LANES]
        add_scores(kernel, S[:count], A, block, s, scratch)
        compare(kernel, block, scratch)
        for b in range(len(block)):
            i, y = first + b, label[first + b]
            if len(A) == 1:
                own, rival, sign = 0, 0, 2.0 * y - 1
                lead[i] = sign * s[0, b]
            else:
                own, rival, sign = y, _rival(s, b, y), 1.0
                lead[i] = s[own, b] - s[rival, b]
            if lead[i] < 1:
                for j in range(S.shape[1]):
                    S[count, j] = block[b, j]
                A[rival, count] = -eta[i]
                A[own, count] = sign * eta[i]
                for k in range(len(A)):
                    for later in range(LANES):
                        s[k, later] += A[k, count] * G[b, later]
                count += 1


@inlined
def _rival(s: Floats, b: int, y: int) -> int:
    rival = 0 if y else 1
    for k in range(len(s)):
        if k != y and s[k, b] > s[rival, b]:
            rival = k
    return rival
