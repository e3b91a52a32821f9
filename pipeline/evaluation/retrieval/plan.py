"""K and the token cap, chosen on dev and frozen with the snapshot that they were chosen on."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ....schemas.errors import FaultListError, UsageError
from ....schemas.validation import StrictModel, describe
from ..datasets.dataset import read_text
from ..datasets.inputs import Snapshot, hash_of
from ..statistics import LEAST_DIFFERING
from .cases import Case
from .runner import Setup

_START_AGAIN = "Restore it, or make a new plan with `mulu eval tune`."
_NAMED = 10


class FrozenPlan(StrictModel):
    """The contents of a plan file."""

    rankers: list[str]
    k: int
    budget: int
    tokenizer: str | None
    tuned_on: str
    hashes: dict[str, str]
    # The items behind each hash, so that a change can be named.
    snapshot: Snapshot = {}
    # A hash of the other fields, so that a K changed after a look at the test is noticed.
    seal: str = ""

    @property
    def setup(self) -> Setup:
        """The rankers, K, budget and tokenizer that the plan fixes."""
        return Setup(self.rankers, [self.k], [self.budget], self.tokenizer)

    def _digest(self) -> str:
        return hash_of(self.model_dump(exclude={"seal"}, exclude_defaults=True))

    def freeze(self, path: Path) -> None:
        """Seal the plan and write it to a new file."""
        self.seal = self._digest()
        with open(path, "x", encoding="utf-8") as file:
            file.write(self.model_dump_json(indent=2) + "\n")

    @classmethod
    def read(cls, path: Path) -> "FrozenPlan":
        """Read a plan. Raises UsageError if it is not one, or was edited."""
        try:
            plan = cls.model_validate_json(read_text(path))
        except ValidationError as error:
            raise UsageError(f"{path} is not a plan: {describe(error)}. {_START_AGAIN}") from None
        if plan.seal != plan._digest():
            raise UsageError(f"{path} was edited after it was frozen. {_START_AGAIN}")
        return plan

    def check(self, snapshot: Snapshot) -> None:
        """Raise UsageError, naming what differs, unless the plan was frozen with this snapshot."""
        changed = [part for part in snapshot if hash_of(snapshot[part]) != self.hashes.get(part)]
        if changed:
            lines = [f"The snapshot has changed since the plan was frozen: {', '.join(changed)}."]
            for part in (part for part in changed if part in self.snapshot):
                lines += _differences(part, self.snapshot[part], snapshot[part])
            raise FaultListError([*lines, _START_AGAIN])


def _differences(part: str, then: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    kinds = {
        "Changed in": [name for name in then if name in now and then[name] != now[name]],
        "Added to": [name for name in now if name not in then],
        "Removed from": [name for name in then if name not in now],
    }
    for kind, names in kinds.items():
        if names:
            more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
            yield f"{kind} the {part}: {', '.join(names[:_NAMED])}{more}."


def require_enough(blind: Iterable[Case]) -> None:
    """Raise UsageError if the blind test could only end as inconclusive."""
    if (judged := sum(bool(case.relevant) for case in blind)) < LEAST_DIFFERING:
        raise UsageError(
            f"No plan was frozen, because the blind test is too small: a verdict needs at least "
            f"{LEAST_DIFFERING} `test` queries with an expected record that their caller may see, "
            f"and it has {judged}. Add queries, or set `split` to `test` on more of them."
        )


def cheapest(grid: list[dict[str, Any]], tolerance: float) -> dict[str, Any]:
    """Pick the K and cap that spend the fewest tokens, within `tolerance` of the best recall."""
    if not grid or grid[0]["recall"] is None:
        raise UsageError("No query has an answer that its caller may see. Add some to tune on.")
    floor = max(point["recall"] for point in grid) - tolerance - 1e-9
    close = [point for point in grid if point["recall"] >= floor]
    return min(close, key=lambda point: (point["tokens"], point["budget"], point["k"]))
