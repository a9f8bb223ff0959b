"""Commands for the optional outside programs: a search server and AllenNLP."""

from typing import Annotated

import typer

app = typer.Typer()
search = typer.Typer(help="Start or stop a local search server, or tidy one.", no_args_is_help=True)
app.add_typer(search, name="search")


@search.command()
def start(
    port: Annotated[
        int | None, typer.Option(min=1024, max=65535, help="Else the first free one from 9200.")
    ] = None,
    version: Annotated[str | None, typer.Option(help="Of OpenSearch.")] = None,
) -> None:
    """Install OpenSearch if need be, run it on loopback, and print its URL."""
    from pairflow.programs.search import VERSION, LocalServer
    from pipeline.core.progress import say

    url = LocalServer().start(version or VERSION, port)
    say("Set `retrieval.engine: server` in params.yaml, and PAIRFLOW_SEARCH_URL to:")
    print(url)


@search.command()
def stop() -> None:
    """Stop the local server. Its indices stay for the next start."""
    from pairflow.programs.search import LocalServer

    print("Stopped the search server." if LocalServer().stop() else "No local server is running.")


@search.command()
def prune(
    every: Annotated[
        bool, typer.Option("--all", help="Also the datasets', and other projects'.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
) -> None:
    """Remove this project's FAQ indexes that no built, live or previous version uses."""
    from pairflow.projects.project import project_root
    from pairflow.releases.indexes import prune_indexes

    names = prune_indexes(project_root(), every, dry_run)
    for name in names["removed"]:
        print("Would remove" if dry_run else "Removed", name)
    print(
        f"In use: {len(names['used']):,}. Left, as others may use them: {len(names['others']):,}."
    )


@app.command()
def install_allennlp() -> None:
    """Make the Python 3.10 environment of the `allennlp` backend, and print its interpreter."""
    from pairflow.programs.conda import add_alone, create, install_once, installer
    from pipeline.features.roles.environment import REQUIREMENTS, SPACY_MODEL, environment

    prefix = environment()

    def steps() -> None:
        create(prefix, "python=3.10", "pip")
        installer([str(prefix / "bin" / "python"), "-I", "-m", "pip", "install", *REQUIREMENTS])
        add_alone(prefix, SPACY_MODEL)

    install_once(prefix, "AllenNLP (2.7 GB)", steps)
    print(prefix / "bin" / "python")
