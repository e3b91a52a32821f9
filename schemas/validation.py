"""pydantic's findings as one sentence that a person can act on."""

from difflib import get_close_matches

from pydantic import BaseModel, ConfigDict, ValidationError

_SHOWN = 3


class StrictModel(BaseModel):
    """For files that the owner writes, where a misspelt key must not pass unnoticed."""

    model_config = ConfigDict(extra="forbid", strict=True)


def describe(error: ValidationError, *models: type[BaseModel]) -> str:
    """`models` supply the keys to suggest for a misspelt one."""
    known = [key for model in models for key in model.model_fields]
    findings = []
    for finding in error.errors()[:_SHOWN]:
        steps = (f"[{s + 1}]" if isinstance(s, int) else f".{s}" for s in finding["loc"])
        place = "".join(steps).lstrip(".")
        if finding["type"] == "extra_forbidden":
            close = get_close_matches(str(finding["loc"][-1]).lower(), known, n=1)
            hint = f" (did you mean `{close[0]}`?)" if close else ""
            findings.append(f"unknown key `{place}`{hint}")
        elif finding["type"] == "missing":
            findings.append(f"`{place}` is missing")
        else:
            cause = finding["msg"].removeprefix("Value error, ")
            findings.append(f"`{place}`: {cause}" if place else cause)
    hidden = error.error_count() - _SHOWN
    return "; ".join(findings) + (f"; and {hidden} more" if hidden > 0 else "")
