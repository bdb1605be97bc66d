"""What is raised when the input is valid. Bad input is a plain `ValueError` or `TypeError`."""


class NoAnswerError(ArithmeticError, ValueError):
    """A valid question has no trustworthy answer: a tolerance was missed, say, or there is none."""

    __module__ = "mutua"


class NoAnswerWarning(RuntimeWarning):
    """Some groups have no answer. Each has its `failure`, and the others are unaffected."""

    __module__ = "mutua"
