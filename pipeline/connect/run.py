"""`connect`: add the server to a client, install the skill, and try the connection.

It never edits a client's settings itself, and never replaces an entry that is there.
"""

import asyncio
import os
import shutil
import sys
import sysconfig
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from ...schemas.errors import InputError, UsageError
from ...schemas.server import BASIC_VARIABLES, ServerConfig
from ...schemas.settings import Settings
from ..access.policy import access_for
from ..remote.mcp import Connection, TimedOut
from ..sources.clients.settings_files import Table, is_switched_off, texts
from .clients import AgentClient, Unconfirmed
from .skill import install_skill

_TRIAL_S = 60


@dataclass
class Connected:
    """What `connect` did, and what is left for the user to do."""

    # The server's name in the client's settings, and the command that starts it.
    name: str
    command: list[str]
    # The client's settings, and the entry in their format.
    file: str
    entry: str
    skill_file: str
    # `added`, `present`, or `manual` if the user must add the entry.
    server: str = "manual"
    # `installed`, `updated`, `unchanged`, `kept` or `failed`.
    skill: str = "failed"
    # The tools that the server listed when it was tried.
    tools: list[str] = field(default_factory=list)
    # The steps that failed.
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def connect(
    client: AgentClient, settings: Settings, name: str, caller: str | None, purpose: str | None
) -> Connected:
    """Connect a client. A caller that the policy would refuse raises before anything is changed."""
    # Written into the entry, so that a later change of the default does not widen its rights.
    caller = settings.defaults.caller if caller is None else caller
    if settings.policy and not caller:
        raise UsageError("There is a policy, so name the agent's caller with --caller.")
    access_for(settings, caller, purpose)
    command = [*_mulu_program(), "-C", str(settings.folder), "serve"]
    for option, value in (("--caller", caller), ("--purpose", purpose)):
        command += [option, value] if value else []
    skill_file = client.skills / "mulu" / "SKILL.md"
    entry = client.entry_text(name, command)
    done = Connected(name, command, str(client.file), entry, str(skill_file))
    try:
        _add_server(client, done)
    except Unconfirmed as error:
        done.warnings.append(f"{error}.")
    except InputError as error:
        done.problems.append(f"The server was not added: {error}.")
    try:
        done.skill = install_skill(skill_file)
    except OSError as error:
        done.problems.append(
            f"{skill_file} cannot be written ({error.strerror}). Check its folder."
        )
    if secrets := _secret_variables(settings):
        done.warnings.append(
            f"The server reads {', '.join(secrets)} from its environment, which a client may not "
            "pass on. Add them to the entry's `env`."
        )
    try:
        # Without watching, so that the trial starts no sync that it would then have to cut short.
        done.tools = asyncio.run(_list_tools([*command, "--no-watch"], secrets))
    except InputError as error:
        done.problems.append(f"The server does not answer: {error}.")
    return done


def served_folders(client: AgentClient) -> list[Path]:
    """List the folders that the client's entries already give to `mulu -C`."""
    folders = []
    with suppress(InputError):  # `connect` reports it
        for line in map(_command_of, client.entries().values()):
            if "serve" in line and any("mulu" in word for word in line):
                folders += [Path(value) for option, value in pairwise(line) if option == "-C"]
    return [folder for folder in folders if folder.is_absolute()]


def _mulu_program() -> list[str]:
    """Return how to start this installation of mulu, by an absolute path."""
    beside_python = shutil.which("mulu", path=sysconfig.get_path("scripts"))
    # -P, so that a folder called `mulu` where the client starts is not imported instead.
    return [beside_python] if beside_python else [sys.executable, "-P", "-m", "mulu.pipeline.cli"]


def _add_server(client: AgentClient, done: Connected) -> None:
    """Add the entry unless it is there, perhaps with further options or under another name."""
    entries = client.entries()
    for name, entry in entries.items():
        if _starts_the_same(_command_of(entry), done.command):
            done.server, done.name = "present", name
            if is_switched_off(entry):
                done.warnings.append(f"`{name}` is switched off in {client.file}. Switch it on.")
            return
    if done.name in entries:
        raise InputError(
            f"{client.file} has another server named `{done.name}`, which is left as it is. "
            "Remove that, or choose another name with --name"
        )
    if client.can_add():
        client.add(done.name, done.command)
        done.server = "added"


def _command_of(entry: Table) -> list[str]:
    try:
        return [*texts(entry, "command"), *texts(entry, "args")]
    except InputError:
        return []


def _starts_the_same(line: list[str], wanted: list[str]) -> bool:
    """Tell whether a command has the wanted program, folder and caller, by whatever links."""

    def essentials(words: list[str]) -> set[tuple[str, str]]:
        pairs = pairwise(["", *words])
        paths = {(key, os.path.realpath(value)) for key, value in pairs if key in ("", "-C")}
        return paths | {pair for pair in pairwise(words) if pair[0] in ("--caller", "--purpose")}

    return "serve" in line and essentials(line) == essentials(wanted)


def _secret_variables(settings: Settings) -> list[str]:
    """List the variables without which a search cannot reach its endpoint or its cluster."""
    names = [settings.embedding.api_key_env] if settings.embedding else []
    if engine := settings.engine:
        names += [engine.username_env, engine.password_env, engine.token_env]
    return [name for name in names if name]


async def _list_tools(command: list[str], secrets: list[str]) -> list[str]:
    """Start the server as a client would, with few variables, and return its tools' names."""
    passed = (*BASIC_VARIABLES, "XDG_CACHE_HOME", *secrets)
    inherited = tuple((name, os.environ[name]) for name in passed if name in os.environ)
    server = ServerConfig(
        ("mulu", ""), _TRIAL_S, _TRIAL_S, tuple(command), cwd="/", inherited=inherited
    )
    connection = Connection(server)
    try:
        return [tool["name"] for tool in await connection.list_tools()]
    except TimedOut:
        raise InputError(
            f"it listed no tools in {_TRIAL_S} s. Run its command to see why"
        ) from None
    finally:
        await connection.close()
