"""One call in another thread. `concurrent.futures` does the same, but is slow to import."""

from collections.abc import Callable
from threading import Event, Thread
from typing import Generic, TypeVar

_Result = TypeVar("_Result")


class BackgroundCall(Generic[_Result]):
    """Starts a call at once. It pays only for work that releases the interpreter's lock."""

    def __init__(self, function: Callable[[], _Result]) -> None:
        self._error: BaseException | None = None
        # Not `Thread.join`: once Ctrl-C has interrupted that, it takes the thread for ended.
        self._ended = Event()
        Thread(target=self._call, args=[function]).start()

    def _call(self, function: Callable[[], _Result]) -> None:
        try:
            self._result = function()
        except BaseException as error:
            self._error = error
        finally:
            self._ended.set()

    def wait(self) -> None:
        """Wait until the call has ended, whether or not it failed."""
        self._ended.wait()

    def result(self) -> _Result:
        """Wait, and return what the call returned or raise what it raised."""
        self.wait()
        if self._error:
            raise self._error
        return self._result
