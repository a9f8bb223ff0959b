"""Commands that say which version of a run is in production, and serve it."""

from pathlib import Path
from typing import Annotated

import typer

from pairflow.commands.models import Device, ModelName, Revision

app = typer.Typer()


@app.command()
def promote(
    run: str,
    rev: Annotated[str, typer.Option(help="Such as pairflow/scheduled.")] = "HEAD",
) -> None:
    """Make the committed run the production version."""
    from lineage import promotion, releases
    from lineage.recorded import Recorded
    from pairflow.projects.project import project_root
    from pipeline.core.errors import UserError

    root = project_root()
    if rev == "HEAD":
        here, committed = Recorded(root), Recorded(root, rev)
        model = here.model(run)
        if not committed.is_scored(run) or committed.model(run) != model:
            raise UserError(
                f"The latest training of {run} is not committed. Run `git add --all` and "
                "`git commit`, then promote."
            )
    before = releases.production(root, run)
    now = promotion.promote(root, run, rev)
    if now == before:
        print(f"This model is in production already, as {run} {now.version}.")
        return
    print(f"{run} {now.version} ({now.commit[:10]}) is in production.")
    print("To give it to other clones: pairflow share")


@app.command()
def rollback(run: str) -> None:
    """Put the version before back in production."""
    from lineage import promotion
    from pairflow.projects.project import project_root

    now = promotion.rollback(project_root(), run)
    print(f"{run} {now.version} ({now.commit[:10]}) is in production again.")
    print("To tell other clones: pairflow share")


@app.command()
def share(
    git_remote: Annotated[str | None, typer.Option(metavar="NAME", help="Else origin.")] = None,
) -> None:
    """Push each production version, the one before and the tags, and check that they arrived."""
    from pairflow.projects.project import project_root
    from pairflow.releases.share import share

    for sentence in share(project_root(), git_remote):
        print(sentence)


@app.command()
def api(
    model: ModelName,
    host: Annotated[
        str, typer.Option(help="Any but loopback needs a token in PAIRFLOW_API_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    rev: Revision = None,
    device: Device = Device.auto,
    log: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Record questions, replies and feedback.")
    ] = None,
    log_days: Annotated[int, typer.Option(min=1, help="How long the log keeps them.")] = 30,
    log_mb: Annotated[int, typer.Option(min=1, help="The log's most megabytes.")] = 500,
    mask: Annotated[
        bool, typer.Option(help="Take mail addresses and long numbers out of the log.")
    ] = True,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A site that may call it. Repeat it.")
    ] = None,
    contact: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What its page says when nothing fits.")
    ] = None,
) -> None:
    """Answer over HTTP. With `--rev production`, it takes up each promotion."""
    from pairflow.logs.writing import LogSettings
    from pairflow.service.server import serve

    serve(
        model,
        host,
        port,
        rev,
        device.value,
        LogSettings(log, log_days, log_mb, mask) if log else None,
        allow_origin or (),
        contact,
    )


@app.command()
def review(
    run: str,
    log: Annotated[Path | None, typer.Option(metavar="DIR", help="The service's log.")] = None,
    host: Annotated[
        str, typer.Option(help="Any but loopback needs a password in PAIRFLOW_REVIEW_PASSWORD.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8001,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The page's address at your proxy.")
    ] = None,
    user_header: Annotated[
        str | None, typer.Option(metavar="NAME", help="The header in which it names the user.")
    ] = None,
) -> None:
    """Open a page to label real questions, edit a FAQ's entries, and promote the result."""
    from pairflow.projects.project import project_root
    from pairflow.review.access import access_for
    from pairflow.review.routes import serve_review

    access = access_for(host, public_url, user_header)
    serve_review(project_root(), run, log, host, port, access)
