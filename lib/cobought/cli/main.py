"""The entry point of `cobought` and of the spark-submit jobs. It alone sets the exit code."""

import atexit
import gc
import io
import sys
import traceback
from collections.abc import Mapping, Sequence

from cobought._execution.errors import translate_errors
from cobought._messages import Interface, escape_control_characters
from cobought._redaction import redact_secrets
from cobought.cli.arguments import parse_arguments
from cobought.exceptions import CoboughtError, InputCheckError, RetryableError

EXIT_RETRYABLE = 1
EXIT_INVALID_USAGE = 2  # the flags or the input are wrong, and nothing was written
EXIT_INPUT_CHECK_FAILED = 3
GC_ALLOCATION_THRESHOLD = 50_000


def run_program() -> int:
    """Call `main` in a process that runs nothing else, with fewer garbage collections."""
    # Collecting while the libraries load, and again at exit, takes a tenth of a small job on Sail.
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    atexit.register(gc.freeze)
    return main()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    spark_settings: Mapping[str, str] = {}
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command = parse_arguments(sys.argv[1:] if arguments is None else arguments)
        spark_settings = getattr(command, "spark_conf", {})
        # Imported after parsing, so that an invalid flag fails at once.
        from cobought.cli.running import run_command

        with translate_errors():
            print(run_command(command))
    except (CoboughtError, RetryableError) as error:
        message = redact_secrets(error.format_message(Interface.COMMAND_LINE), spark_settings)
        print(f"cobought: {escape_control_characters(message)}", file=sys.stderr)
        return _get_exit_status(error)
    except KeyboardInterrupt:
        print("cobought: interrupted", file=sys.stderr)
        return EXIT_RETRYABLE
    except Exception:
        print(redact_secrets(traceback.format_exc(), spark_settings), end="", file=sys.stderr)
        return EXIT_RETRYABLE
    return 0


def _get_exit_status(error: CoboughtError | RetryableError) -> int:
    if isinstance(error, RetryableError):
        return EXIT_RETRYABLE
    return EXIT_INPUT_CHECK_FAILED if isinstance(error, InputCheckError) else EXIT_INVALID_USAGE
