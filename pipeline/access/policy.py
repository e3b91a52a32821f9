"""Who may discover or invoke what, as a filter for the engine."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ...schemas import fields
from ...schemas.errors import DeniedError, InputError, PolicyError, UsageError
from ...schemas.query import (
    EVERYTHING,
    Node,
    OneOf,
    PathGlob,
    Prefix,
    all_of,
    any_of,
    none_of,
)
from ...schemas.quick_classes import NamedTuple
from ...schemas.settings import CONFIG_NAME, Settings
from ..config.loading import parse_toml, read_bytes
from ..files.globs import glob_matcher, hiding

if TYPE_CHECKING:
    from ...schemas.policy import Policy, Rule


def load_policy(settings: Settings) -> "Policy | None":
    """Read the policy afresh, if there is one. Any fault is an error, which denies everything."""
    if not settings.policy:
        return None
    path = settings.resolve(settings.policy)
    try:
        return _validated(path, read_bytes(path, PolicyError), tuple(settings.sources))
    except PolicyError as error:
        raise PolicyError(f"{error} Everything is denied until then.") from None


@lru_cache(maxsize=8)
def _validated(path: Path, content: bytes, sources: tuple[str, ...]) -> "Policy":
    from pydantic import ValidationError

    from ...schemas.policy import MODELS, Policy
    from ...schemas.validation import describe

    try:
        policy = Policy.model_validate(parse_toml(content))
        for number, rule in enumerate(policy.rule, 1):
            named = [*(rule.sources or ()), *(i.partition(":")[0] for i in rule.ids or ())]
            if unknown := [name for name in named if name not in sources]:
                raise InputError(
                    f"rule {number} names the source `{unknown[0]}`, as mulu.toml does not"
                )
            if any(glob.startswith("!") for glob in rule.paths or ()):
                raise InputError(f"rule {number} negates a path with `!`; use a deny rule for that")
            glob_matcher(*rule.paths or ())
    except (InputError, UsageError, ValidationError) as error:
        cause = describe(error, *MODELS) if isinstance(error, ValidationError) else error
        raise PolicyError(f"{path}: {cause}. Correct the file.") from None
    return policy


class Access(NamedTuple):
    """What one caller may do, for one purpose."""

    sources: list[str]
    # The rules that apply to this caller and purpose; None when there is no policy.
    rules: "list[Rule] | None"

    @property
    def restricted(self) -> bool:
        """Whether there is a policy."""
        return self.rules is not None

    def node(self, action: str = "discover") -> Node:
        """Build the filter for the records on which the rules allow an action.

        Only a record's source, kind, path and id count, never its content.
        """
        nodes: list[Node] = []
        for needed in dict.fromkeys(["discover", action]) if self.restricted else ():
            allows = list(map(rule_scope, self._rules_on("allow", needed)))
            nodes += [] if EVERYTHING in allows else [any_of(allows)]
            nodes.append(none_of(map(rule_scope, self._rules_on("deny", needed))))
        return all_of(nodes)

    def named_in_denies(self, action: str = "discover") -> list[Node]:
        """Build filters for what is denied by its id or its file's name, and not with a folder."""
        scopes = []
        for rule in self._rules_on("deny", "discover", action):
            files = [glob for glob in rule.paths or () if _may_name_files(glob)]
            if rule.ids or files:
                scopes.append(
                    rule_scope(rule if rule.ids else rule.model_copy(update={"paths": files}))
                )
        return scopes

    def _rules_on(self, effect: str, *actions: str) -> list["Rule"]:
        unstated = ["discover"] if effect == "allow" else ["discover", "invoke"]
        rules = (rule for rule in self.rules or () if rule.effect == effect)
        return [rule for rule in rules if {*actions} & {*(rule.actions or unstated)}]


def _may_name_files(glob: str) -> bool:
    """Tell `pay.md` and `pay*` from `hr`, `hr/` and `hr/**`."""
    name = glob.rpartition("/")[2]
    return bool(name.strip("*") and {*".*"} & {*name})


def rule_scope(rule: "Rule") -> Node:
    """Build the filter for the records that a rule is about."""
    conditions = ((fields.SOURCE, rule.sources), (fields.KIND, rule.kinds))
    nodes: list[Node] = [OneOf(field, tuple(values)) for field, values in conditions if values]
    if rule.ids:
        # A server must not slip a denied tool through by listing it twice, as `name~2`.
        denied = [id for id in rule.ids if "#" in id and rule.effect == "deny"]
        repeats = [Prefix(fields.ID, f"{id}~") for id in denied]
        nodes.append(any_of([OneOf(fields.ID, tuple(rule.ids)), *repeats]))
    if rule.paths:
        nodes.append(PathGlob(_globs(rule)))
    return all_of(nodes)


def _globs(rule: "Rule") -> tuple[str, ...]:
    """Return a rule's paths. Allowing `faq.md` must not also allow `private/faq.md`."""
    paths = rule.paths or ()
    if rule.effect == "deny":
        return hiding(paths)
    return tuple(g if {*"*?[/"} & {*g.rstrip("/")} else f"/{g}" for g in paths)


def require_policy(settings: Settings) -> None:
    """Raise UsageError if there is no policy, without which a caller or a token means nothing."""
    if not settings.policy:
        raise UsageError(
            f"A caller, a purpose or a token needs a policy, and {CONFIG_NAME} names none. Put "
            '`policy = "policy.toml"` on its first line, or leave the option out to see everything.'
        )


def access_for(settings: Settings, caller: str | None, purpose: str | None) -> Access:
    """Find the rules that apply.

    Raises DeniedError for an unknown caller or purpose, and UsageError for either with no policy.
    """
    if caller is not None or purpose is not None:
        require_policy(settings)
    if (policy := load_policy(settings)) is None:
        return Access(list(settings.sources), None)
    if not caller:
        raise DeniedError("Denied: there is a policy, so say who asks with --caller.")
    if (known := policy.caller.get(caller)) is None:
        raise DeniedError(f"Denied: the policy has no caller `{caller}`. Ask the owner to add it.")
    if purpose and purpose not in known.purposes:
        raise DeniedError(f"Denied: `{caller}` may not state the purpose `{purpose}`.")
    return _access(settings, policy, caller, purpose)


def every_access(settings: Settings) -> list[Access]:
    """List the access of each caller, for each of its purposes and for none."""
    if (policy := load_policy(settings)) is None:
        return [Access(list(settings.sources), None)]
    return [
        _access(settings, policy, name, purpose)
        for name, caller in policy.caller.items()
        for purpose in (None, *caller.purposes)
    ]


def _access(settings: Settings, policy: "Policy", caller: str, purpose: str | None) -> Access:
    known = policy.caller[caller]

    def applies(rule: "Rule") -> bool:
        # Stating no purpose meets every deny that names one, so silence gains nothing.
        for_purpose = not rule.purposes or (
            purpose in rule.purposes if purpose else rule.effect == "deny"
        )
        in_group = not rule.groups or not set(rule.groups).isdisjoint(known.groups)
        return for_purpose and in_group and (not rule.callers or caller in rule.callers)

    sources = [s.name for s in settings.sources.values() if s.tenant in (None, known.tenant)]
    return Access(sources, list(filter(applies, policy.rule)))
