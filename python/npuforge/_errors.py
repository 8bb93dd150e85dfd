"""The exceptions. The extension raises them too."""


class Error(RuntimeError):
    """The base of npuforge's exceptions. By itself: a sound request could not be met."""

    __module__ = "npuforge"


class InputError(Error, ValueError):
    """A file or an argument is wrong, damaged or unsupported."""

    __module__ = "npuforge"
