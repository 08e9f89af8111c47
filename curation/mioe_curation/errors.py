"""The exception for an ambiguous date or number."""


class AmbiguousValueError(ValueError):
    """The text has several valid parses. The message gives the cause; the caller adds the file and line."""
