"""A model where there is no rosenblatt: a `Scorer` says what to compute, and each printer how."""
