import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rosenblatt.compiled.scores import forward_one, winners


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("rules", [2, 7, 8, 9, 16, 17, 65, 150])
def test_each_model_chooses_its_first_largest_score(dtype, rules):
    random = np.random.default_rng(rules)
    S = -random.integers(1, rules + 2, (200, 3 * rules)).astype(dtype)  # Negative, with ties.
    S = S.T.reshape(3, rules, 200).copy()
    W, s, one = np.zeros((rules, 1), dtype), np.empty(rules, dtype), np.ones(1, dtype)
    singly = [forward_one(W, scores.astype(float), s, one) for scores in S[0].T]
    classes = np.zeros((3, 200), np.int32)
    winners(S.copy(), classes)
    assert_array_equal(classes, S.argmax(1))
    assert_array_equal(singly, classes[0])
