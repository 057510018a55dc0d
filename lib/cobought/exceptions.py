"""The exceptions that end a job with one message."""

from cobought._messages import Interface, render_options
from cobought._redaction import redact_uris


class JobError(Exception):
    """Base class of the errors whose message is meant for the user.

    Parameters
    ----------
    template : str
        The message, with a placeholder for each option that it names. ``str(error)`` spells
        them as Python keywords.
    """

    def __init__(self, template: object = "") -> None:
        self.template = redact_uris(str(template))
        super().__init__(self.format_message(Interface.PYTHON))

    def format_message(self, interface: Interface) -> str:
        """Return the message, with options spelled as in `interface`."""
        return render_options(self.template, interface)


class CoboughtError(JobError, ValueError):
    """The input or an option is invalid. The message names the cause and the remedy."""


class InputCheckError(CoboughtError):
    """The input has too few baskets for `min_baskets` or `max_input_drop`."""


class NoBasketsError(CoboughtError):
    """The input exists, but contains no basket."""


class TooManyItemsetsError(CoboughtError):
    """The search would exceed `max_itemsets`."""


class RetryableError(JobError, RuntimeError):
    """A transient fault: of memory, disk or network, or a conflict with another job."""


class RunReplacedError(RetryableError, CoboughtError):
    """A stored run was replaced or dropped while it was being read."""
