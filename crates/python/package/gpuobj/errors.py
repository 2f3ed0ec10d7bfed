"""The exceptions and the warnings. Each is also an attribute of `gpuobj` itself."""


class Error(Exception):
    """A question has no answer. The text names the file, the entry, the offset and the cause."""


class FileError(Error, OSError):
    """A file can't be read or written."""


class NoCodeError(Error):
    """The input holds no GPU code, or none of the kind that the question is about."""


class DamagedError(Error):
    """The input is cut off, or breaks its format's rules."""


class UnsupportedError(Error):
    """The question can't be answered for this kind of input."""


class LimitError(Error):
    """The input is past a limit, which the text names."""


class NoMatchError(Error, LookupError):
    """A target or a kernel that was asked for is not there. The text says what is."""


class AmbiguousError(Error, LookupError):
    """The question is about one code object or kernel, and several match. The text lists them."""


class ArgumentError(Error, ValueError):
    """An argument's value makes no sense."""


class InternalError(Error):
    """gpuobj has a bug. The interpreter and the input can still be used."""


class AnswerWarning(UserWarning):
    """The answer rests on a guess, or leaves something out."""


class DamageWarning(AnswerWarning):
    """A file or an entry can't be read. The answer leaves it out, and covers the rest."""
