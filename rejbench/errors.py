"""The errors whose message alone tells a user what to do."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Data, a file or a setting that cannot be used."""


class BadValue(InputError):
    """One value of a field. A table's reader restates it by column and row."""

    def __init__(self, field: str, place: tuple[int, ...], value: object, problem: str) -> None:
        super().__init__(field, place, value, problem)
        self.field, self.place, self.value, self.problem = field, place, value, problem

    def __str__(self) -> str:
        shown = str(self.value)[:60]
        return f"{self.field}[{', '.join(map(str, self.place))}] is {shown}: {self.problem}"


class UnclearRoles(InputError):
    """A table whose columns need naming. `columns` is the likeliest way, by role."""

    def __init__(self, problem: str, columns: dict[str, str], command: str = "") -> None:
        super().__init__(problem, columns, command)
        self.problem, self.columns, self.command = problem, columns, command

    def __str__(self) -> str:
        if not self.command:
            return f"{self.problem}. Check, and pass: columns={self.columns}"
        flags = [f"--column {shlex.quote(f'{role}={to}')}" for role, to in self.columns.items()]
        return f"{self.problem}. Check, and run: {self.command} {' '.join(flags)}"


class UnloadableModel(InputError):
    """A pretrained model. Where a built-in task needs it, that task is not run."""


class NotApplicable(ValueError):
    """Raised by a method that cannot work on these rows. Reports list it with the reason.

    Examples
    --------
    >>> from rejbench import compare
    >>> from rejbench.methods import NotApplicable
    >>> def for_images(rows):
    ...     raise NotApplicable("it needs images")
    >>> compare(tasks=["synthetic"], methods=[for_images]).failures
    {}
    """


class Unavailable(RuntimeError):
    """A task's files, an extra or a worker could not be had. The message gives the remedy."""


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Says which file or task a problem inside the block is about."""
    try:
        yield
    except UnclearRoles as error:
        raise UnclearRoles(f"{subject}: {error.problem}", error.columns, error.command) from None
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
    except OSError as error:
        raise InputError(f"{subject}: {error.strerror or error}") from None


@contextmanager
def exiting_on_faults() -> Iterator[None]:
    """For a command: what is no bug ends in one line, and not in a traceback."""
    try:
        yield
    except (InputError, Unavailable) as error:
        raise SystemExit(f"error: {error}") from None
    except OSError as error:
        if error.filename is None:
            raise
        raise SystemExit(f"error: {error.filename}: {error.strerror}") from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
