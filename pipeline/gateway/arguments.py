"""Reading a call's arguments, and checking them against the tool's stored schema.

The schema is a server's own, so it is not trusted. Its patterns, references and combinators can
each take exponential time, and only a process can be stopped at any point. So `schema_worker` runs
the check in a child process, which is kept for the next call.
"""

import asyncio
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...schemas.errors import CallError, InputError, UsageError
from ..files.processes import child_environment

# Processor time, so that a busy machine refuses no call.
_CPU_S = 1.0
_AT_ONCE_FOR_A_CALLER = 4
_IDLE_WORKERS = 2
_WORKER = Path(__file__).with_name("schema_worker.py")


def parse_arguments(given: Mapping[str, Any] | str | None) -> dict[str, Any]:
    """Return the arguments as a JSON object. Raises UsageError."""
    try:
        value = json.loads(given) if isinstance(given, str) else {} if given is None else given
        text = json.dumps(value, allow_nan=False, ensure_ascii=False, default=_as_dict)
        arguments = json.loads(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"The arguments are not valid JSON: {error}.") from None
    if not isinstance(arguments, dict):
        raise UsageError('The arguments must be one JSON object, such as {"city": "Paris"}.')
    return arguments


def _as_dict(value: object) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"JSON has no {type(value).__name__}")
    return dict(value)


class SchemaChecker:
    """Gives each check a worker to itself, so that a slow one holds up no other."""

    def __init__(self) -> None:
        self._workers: set[Process] = set()
        self._idle: list[Process] = []
        self._turns: dict[str | None, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_AT_ONCE_FOR_A_CALLER)
        )

    async def check(self, schema: Any, arguments: dict[str, Any], caller: str | None) -> None:
        """Raise UsageError, naming the field, unless the arguments fit the schema."""
        question = f"{json.dumps(schema)}\n{json.dumps(arguments)}\n".encode()
        async with self._turns[caller]:
            worker, answer = await self._take(), b""
            assert worker.stdin and worker.stdout
            try:
                worker.stdin.write(question)
                if not (answer := await worker.stdout.readline()):
                    await worker.wait()
            finally:
                if answer and len(self._idle) < _IDLE_WORKERS:
                    self._idle.append(worker)
                else:
                    await self._stop(worker)
        if not answer and (worker.returncode or 0) >= 0:
            cause = InputError(f"{_WORKER} ended with status {worker.returncode}")
            raise CallError("The tool was not called, since its arguments cannot be checked", cause)
        if not answer:
            raise UsageError(
                "The tool was not called: checking these arguments against its schema takes too "
                "much time or memory. Try shorter or simpler values."
            )
        if fault := json.loads(answer):
            raise UsageError(f"The arguments do not fit the tool's schema: {fault}.")

    async def close(self) -> None:
        """End every worker."""
        await asyncio.gather(*map(self._stop, self._workers))

    async def _take(self) -> Process:
        while self._idle:
            if (worker := self._idle.pop()).returncode is None:
                return worker
            await self._stop(worker)
        worker = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", _WORKER, str(_CPU_S)),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env=child_environment(),
            process_group=0,  # Ctrl-C is for the parent, and a worker ends with its input
        )
        self._workers.add(worker)
        return worker

    async def _stop(self, worker: Process) -> None:
        with suppress(ProcessLookupError):
            worker.kill()
        await worker.wait()
        self._workers.discard(worker)
