"""Temporary."""

from rosenblatt.model.links import Link as Link
from rosenblatt.model.model import Groups as Groups
from rosenblatt.model.model import Model


class Scorer(Model):
    scores = property(lambda self: self.plain_trees)
    target = property(lambda self: self.schema.target.name)
    missing = property(lambda self: self.schema.missing)
