"""`eval`: retrieval and selection experiments, and refitting the ranking."""

import json
import sys
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...schemas.errors import UsageError
from ...schemas.limits import MAX_K
from ...schemas.request import RANKERS
from ..config.loading import find_folder
from .options import json_option, together, tokenizer_option
from .output import plain, print_json, print_table, styled, warn_each

if TYPE_CHECKING:
    from ..evaluation.datasets.inputs import Inputs
    from ..evaluation.retrieval.plan import FrozenPlan
    from ..evaluation.retrieval.runner import Setup

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_K, _COUNT = click.IntRange(1, MAX_K), click.IntRange(1)
_USUAL_K, _USUAL_BUDGET = 20, 2000
_BUDGETS = (250, 500, 1000, 2000, 4000)

_data_options = together(
    click.argument("folders", nargs=-1, metavar="[DIR]...", type=_EXISTING_FOLDER),
    click.option("--queries", type=_FILE, help="CSV or JSON Lines, to run on your own index."),
    click.option("--split", metavar="S", help="dev, test or all. Default: dev; with a plan, test."),
    click.option(
        "--ranker",
        "rankers",
        multiple=True,
        type=click.Choice(RANKERS),
        help="May repeat. The first is compared with the others.",
    ),
    tokenizer_option,
    click.option("--work", type=_FOLDER, help="BEIR: keep the index and its vectors here."),
    click.option("--max-signals", type=click.IntRange(0), help="BEIR: 0 means no limit."),
    click.option("--embedding", type=_FILE, help="BEIR: use this file's [embedding] table."),
    json_option,
)
_trial_options = together(
    click.option("--plan", type=_FILE, help="Run the blind test of this frozen plan."),
    click.option("--sample", type=_COUNT, help="Draw only this many queries."),
    click.option("--seed", default=0, help="For --sample and --size. Default: 0."),
)


def _json_object(context: click.Context, option: click.Parameter, text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    raise click.BadParameter("""it is not a JSON object. Write it as '{"name": "value"}'.""")


@click.group(name="eval")
def experiments() -> None:
    """Measure retrieval and selection on labelled queries.

    DIR is a BEIR folder; several are pooled, except by `fit`. With --queries, it is the folder
    of a mulu.toml.
    """


@experiments.command()
@_data_options
@_trial_options
@click.option("-k", "ks", multiple=True, type=_K, help="May repeat. Default: 20.")
@click.option(
    "--budget", "budgets", multiple=True, type=_COUNT, help="A context's tokens. May repeat."
)
@click.option("--size", type=_COUNT, help="BEIR: draw a catalog of this many records.")
@click.option("--run", "runs", multiple=True, type=_FILE, help="Another system's TREC run file.")
@click.option("--out", type=_FOLDER, help="Write rows, TREC files and report.html here.")
def run(
    size: int | None, runs: tuple[Path, ...], out: Path | None, as_json: bool, **options: Any
) -> None:
    """Score rankers, and other systems' run files, on labelled queries.

    Example: mulu eval run --queries queries.csv --ranker blend --ranker bm25 --out results
    """
    inputs, setup, plan = _read_options(sizes=[size] if size else [], **options)
    from ..evaluation.experiments import retrieve

    setup = setup._replace(ks=setup.ks or [_USUAL_K])
    _print(retrieve(inputs, setup, plan, runs, out), as_json, out)


@experiments.command()
@_data_options
@click.option("-k", "ks", multiple=True, type=_K, help="To try. Default: 3, 5, 10, 20.")
@click.option("--budget", "budgets", multiple=True, type=_COUNT, help="Default: 250 to 4000.")
@click.option(
    "--tolerance",
    default=0.01,
    type=click.FloatRange(0, 1),
    help="The recall to give up for fewer tokens. Default: 0.01.",
)
@click.option(
    "--plan",
    "path",
    default="plan.json",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to freeze the plan. Default: plan.json.",
)
@click.option("--out", type=_FOLDER, help="Write rows, TREC files and report.html here.")
def tune(tolerance: float, path: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Choose K and the token cap on dev, and freeze them in a plan.

    Example: mulu eval tune --queries queries.csv --plan plan.json
    """
    inputs, setup, _ = _read_options(**options)
    from ..evaluation.experiments import tune

    setup = setup._replace(ks=setup.ks or [3, 5, 10, 20], budgets=setup.budgets or _BUDGETS)
    summary = tune(inputs, setup, tolerance, path, out)
    if not as_json:
        plan = summary["plan"]
        chosen = f"K = {plan['k']} and a cap of {plan['budget']:,} tokens"
        click.echo(plain(f"Froze {chosen}, chosen for {plan['rankers'][0]}, in {path}."))
    _print(summary, as_json, out)


@experiments.command()
@_data_options
@_trial_options
@click.option("-k", type=_K, help="At most this many candidates. Default: 20.")
@click.option("--budget", type=_COUNT, help="Tokens of context. Default: 2000.")
@click.option(
    "--size", "sizes", multiple=True, type=_COUNT, help="BEIR: a catalog's size. May repeat."
)
@click.option("--whole-catalog", is_flag=True, help="Also send every record, as a baseline.")
@click.option("--url", required=True, help="Requests go to URL/chat/completions.")
@click.option("--model", required=True, help="The model's name at that endpoint.")
@click.option("--api-key-env", metavar="NAME", help="The environment variable with the key.")
@click.option("--timeout", default=120.0, type=click.FloatRange(0.01, 3600), help="Seconds a call.")
@click.option("--max-tokens", default=100, type=_COUNT, help="For each reply. Default: 100.")
@click.option(
    "--extra-body",
    metavar="JSON",
    default="{}",
    callback=_json_object,
    help='More request fields, such as {"thinking": {"type": "disabled"}}.',
)
@click.option(
    "--price",
    "prices",
    nargs=2,
    type=click.FloatRange(0, 1e9),
    metavar="IN OUT",
    help="Per million prompt and completion tokens.",
)
@click.option("--out", type=_FOLDER, required=True, help="For rows and report.html; resumes.")
def select(out: Path, as_json: bool, k: int | None, budget: int | None, **options: Any) -> None:
    """Have a chat model pick one candidate, or none, for each query.

    Example: mulu eval select --queries queries.csv --url https://HOST/v1 --model NAME --out picks
    """
    names = ("url", "model", "api_key_env", "timeout", "max_tokens", "extra_body")
    endpoint = [options.pop(name) for name in names]
    extras = {name: options.pop(name) for name in ("whole_catalog", "prices")}
    inputs, setup, plan = _read_options(
        ks=[k] if k else [], budgets=[budget] if budget else [], **options
    )
    from ..evaluation.experiments import select
    from ..models.chat import Chat

    if not (inputs.queries or inputs.work):  # so that a resumed run's cost still has its build
        inputs = replace(inputs, work=out / "work")
    setup = setup._replace(ks=setup.ks or [_USUAL_K], budgets=setup.budgets or [_USUAL_BUDGET])
    summary = select(inputs, setup, plan, Chat(*endpoint), out, progress=_progress, **extras)
    _print(summary, as_json, out)


@experiments.command()
@click.argument("folders", nargs=-1, metavar="[DIR]...", type=_EXISTING_FOLDER)
@click.option("--queries", type=_FILE, help="CSV or JSON Lines, to run on your own index.")
@click.option(
    "--wiki", "wikis", multiple=True, type=_EXISTING_FOLDER, help="Translated pages. May repeat."
)
@click.option(
    "--test-wiki",
    "test_wikis",
    multiple=True,
    type=_EXISTING_FOLDER,
    help="A wiki only to test on.",
)
@click.option("--constant", "names", multiple=True, metavar="NAME", help="Fit only this one.")
@click.option("--rounds", default=2, type=click.IntRange(0, 20), help="Default: 2; 0 only reports.")
@click.option("--no-ablation", is_flag=True, help="Skip what is lost without each constant.")
@click.option("--sample", default=50, type=_COUNT, help="Queries of each set or task. Default: 50.")
@click.option("--seed", default=0, help="For the sample, and for what is held out. Default: 0.")
@click.option("--work", type=_FOLDER, help="Keep the indexes here.")
@json_option
def fit(
    names: tuple[str, ...], rounds: int, no_ablation: bool, as_json: bool, **options: Any
) -> None:
    """Refit the ranking's weights, and test them on queries that were not fitted.

    Example: mulu eval fit --queries queries.csv --wiki docs
    """
    _require_extra()
    from ..evaluation.datasets.examples import FitInputs
    from ..evaluation.fit import fit

    if options["queries"]:
        options["folders"] = options["folders"] or (find_folder(Path.cwd()),)
    if not (options["folders"] or options["wikis"]):
        raise UsageError("Name a BEIR folder, or give --queries FILE or --wiki DIR to fit on.")
    _print(fit(FitInputs(**options), names, rounds, not no_ablation, _progress), as_json, None)


def _require_extra() -> None:
    for module in ("numpy", "ir_measures", "matplotlib"):
        if not find_spec(module):
            raise UsageError(
                f"`mulu eval` needs {module}. Install mulu with its `eval` extra: "
                "in its folder, pip install '.[eval]'."
            )


def _read_options(
    folders: tuple[Path, ...], split: str | None, plan: Path | None = None, **options: Any
) -> "tuple[Inputs, Setup, FrozenPlan | None]":
    """Turn the options that `run`, `tune` and `select` share into what an experiment takes."""
    _require_extra()
    from ..evaluation.datasets.inputs import Inputs
    from ..evaluation.retrieval.plan import FrozenPlan
    from ..evaluation.retrieval.runner import Setup

    if not (folders or options["queries"]):
        raise UsageError("Name a BEIR folder, or give --queries FILE to run on your own index.")
    rankers, ks, budgets = (options.pop(name) for name in ("rankers", "ks", "budgets"))
    setup = Setup(rankers, sorted(set(ks)), sorted(set(budgets)), options.pop("tokenizer"))
    options["sizes"] = sorted(set(options.get("sizes", ())))
    folders = folders or (find_folder(Path.cwd()),)
    inputs = Inputs(folders, split or ("test" if plan else "dev"), **options)
    if not plan:
        return inputs, setup, None
    if any(setup) or inputs.sample or inputs.sizes:
        raise UsageError(
            "A plan fixes the rankers, K, the budget and the tokenizer, and tests every query on "
            "the whole catalog. Leave those options out, or leave out --plan."
        )
    frozen = FrozenPlan.read(plan)
    return inputs, frozen.setup, frozen


def _progress(done: int, due: int) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r{done:,} of {due:,}", err=True, nl=done == due)


def _print(summary: dict[str, Any], as_json: bool, out: Path | None) -> None:
    from ..evaluation.reports.tables import headline, short_tables

    warn_each(summary["warnings"])
    if as_json:
        print_json(summary)
        return
    click.echo("\n".join(map(plain, headline(summary))))
    for table in short_tables(summary):
        click.echo("\n" + styled(table.title, fg="cyan"))
        print_table(table.header, table.rows, table.left)
    if out:
        click.echo(plain(f"The report is {out / 'report.html'}."))
    elif summary["experiment"] == "retrieval":
        click.echo("\nThe report that --out DIR writes has the other tables, and so has --json.")
