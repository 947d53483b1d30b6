"""Everything that the toolkit raises or warns of."""


class BayesOptKitError(Exception):
    """The base of the toolkit's own errors."""


class InvalidInput(BayesOptKitError, ValueError):
    """A declaration, option, point or result that cannot be used. Nothing was changed."""


class UnknownTrial(InvalidInput, LookupError):
    """The study has no such trial."""


class ConflictingResult(InvalidInput):
    """The trial already has another outcome."""


class NoFeasiblePoint(InvalidInput):
    """No point was found that obeys the space's rules."""


class NoResults(BayesOptKitError, ValueError):
    """The answer needs a finished trial, and there is none yet."""


class SpaceExhausted(BayesOptKitError):
    """Every point of a finite space has been handed out."""


class StorageError(BayesOptKitError):
    """A stored study could not be read or written. What it held before is intact."""


class StudyMismatch(StorageError, ValueError):
    """A stored study was reopened with another space or direction."""


class BayesOptKitWarning(UserWarning):
    """Something went differently than asked, and the study carries on."""
