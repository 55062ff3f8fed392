import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rosenblatt.rules.scores import decide


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("rules", [2, 7, 8, 9, 16, 17, 65, 150])
def test_each_model_chooses_its_first_largest_score(dtype, rules):
    random = np.random.default_rng(rules)
    S = -random.integers(1, rules + 2, (200, 3 * rules)).astype(dtype)  # Negative, with ties.
    X, W, b = np.zeros((200, 1), dtype), np.zeros((3 * rules, 1), dtype), np.zeros(3 * rules)
    classes = np.empty((3, 200), np.intp)
    assert decide(X, W, b, S, classes)
    assert_array_equal(classes.T, S.reshape(200, 3, rules).argmax(2))
    S[199, -1] = np.nan
    assert not decide(X, W, b, S, classes)
