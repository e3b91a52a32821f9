"""Finding the largest draft of a text that fits a token budget."""

from collections.abc import Callable

from ...schemas.errors import UsageError

# Fitting stops within this share of the budget, since each draft that is counted costs time.
_CLOSE_ENOUGH = 0.02
_INTERPOLATIONS = 5


def check_budget(budget: int) -> None:
    """Raise UsageError unless the budget is at least one token."""
    if budget < 1:
        raise UsageError(f"The budget is {budget}. Give a number of tokens, 1 or more.")


def largest_fitting(
    low: int, high: int, count: Callable[[int], int], budget: int, tokens_per_step: float = 0.4
) -> int:
    """Return a size from `low` to `high` whose draft fills the budget, or comes close to it.

    `count` gives the tokens of the draft of a size, and `tokens_per_step` is a first guess at how
    they grow. Counts are only nearly monotonic, so any result above `low` was counted and fits.
    """
    first, top = low, high
    first_tokens = low_tokens = count(low)
    too_large: tuple[int, int] | None = None  # the smallest such size, and its tokens
    slack = budget * _CLOSE_ENOUGH
    tries = 0
    while low < high and low_tokens <= budget:
        if too_large:
            tokens_per_step = (too_large[1] - low_tokens) / (too_large[0] - low)
        elif low > first:
            tokens_per_step = max(low_tokens - first_tokens, 0.1) / (low - first)
        size = low + round((budget - slack / 2 - low_tokens) / tokens_per_step)
        if (tries := tries + 1) > _INTERPOLATIONS:  # the counts rise in jumps, so bisect
            size = (low + high + 1) // 2 if too_large else max(size, 2 * low)
        # Near the top, try the top, so that a text which fits whole is not cut.
        size = top if not too_large and size > 0.9 * top else min(max(size, low + 1), high)
        if (tokens := count(size)) <= budget:
            low, low_tokens = size, tokens
        else:
            high, too_large = size - 1, (size, tokens)
        if low > first and (low_tokens > budget - slack or high - low <= low * _CLOSE_ENOUGH):
            break
    return low
