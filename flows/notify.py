"""Tells people what an unattended run did, through Prefect's notification blocks."""

import json
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from prefect import get_client
from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.blocks.notifications import (
    AppriseNotificationBlock,
    CustomWebhookNotificationBlock,
    SlackWebhook,
)
from prefect.blocks.system import Secret
from prefect.blocks.webhook import Webhook
from prefect.events.actions import CallWebhook, SendNotification
from prefect.logging.loggers import flow_run_logger, get_run_logger
from prefect.types import SecretDict
from pydantic import SecretStr

from flows import ROOT
from flows.outcomes import REJECTED
from pipeline.core.errors import UserError

_MOST_LINES = 8
_MOST_CHARACTERS = 400


def keep(target: str, name: str) -> str:
    """Returns the name of a block. An address holds a secret, so it goes into a `Secret` first."""
    if "://" in target:
        _channel_at(target)
        Secret(value=SecretStr(target)).save(
            name := re.sub(r"[^a-z0-9]+", "-", name.lower()), overwrite=True
        )
        return f"secret/{name}"
    _channel(target)
    return target


def send(blocks: Sequence[str], subject: str, body: str, logger: Any = None) -> None:
    """One channel's fault is logged, and stops neither the other channels nor the flow."""
    lines = [line[:_MOST_CHARACTERS] for line in body.splitlines()]
    if lines[_MOST_LINES:]:
        lines[_MOST_LINES:] = ["… The flow run's log has the rest."]
    # An error may quote a user's text, in which Slack would follow <!channel> and <@name>.
    text = re.sub(r"<(?=[!@#]|\w+:)", "< ", "\n".join(lines)).replace("{{", "{ {")
    for name in blocks:
        try:
            with (channel := _channel(name)).raise_on_failure():
                channel.notify(text, f"{ROOT.name}: {subject}")
        except Exception as error:  # its text may hold the address, so only its kind is told
            why = getattr(getattr(error, "response", None), "status_code", type(error).__name__)
            (logger or get_run_logger()).error("The notification %s failed (%s).", name, why)


def as_action(name: str, subject: str, body: str) -> CallWebhook | SendNotification:
    """Gives the action with which Prefect's server sends a message by itself.

    The server cannot send to a `Secret`, so its address goes into a block of the same name.
    """
    subject, channel = f"{ROOT.name}: {subject}".replace("{", "{ "), _channel(name)
    kind, _, copy = name.partition("/")
    saved: Any
    if kind != "secret":
        with get_client(sync_client=True) as client:
            saved = client.read_block_document_by_name(copy, kind, include_secrets=False).id
    elif isinstance(channel, CustomWebhookNotificationBlock):  # a fault would log its address
        headers = SecretDict({"content-type": "application/json"})
        saved = Webhook(url=SecretStr(channel.url), headers=headers).save(copy, overwrite=True)
        message = {"subject": subject, "body": body, "text": f"{subject}\n{body}"}
        return CallWebhook(block_document_id=saved, payload=json.dumps(message))
    else:  # Apprise's own block cannot be saved, and Slack's hands any address to Apprise
        saved = SlackWebhook(url=channel.url).save(copy, overwrite=True)
    return SendNotification(block_document_id=saved, subject=subject, body=body)


def on_failure(flow: Any, flow_run: Any, state: Any) -> None:
    """A flow's hook. The blocks are those of its parameter `notify`."""
    said = state.message or state.name
    subject = f"{flow.name} {'rejected its result' if state.name == REJECTED else 'failed'}"
    send(flow_run.parameters.get("notify") or [], subject, said, flow_run_logger(flow_run, flow))


def _channel(name: str) -> Any:
    try:
        block = Block.load(name) if "/" in name else None
    except ValueError:
        block = None
    if isinstance(block, Secret):
        return _channel_at(str(block.get()))
    if not isinstance(block, NotificationBlock):
        raise UserError(
            f"'{name}' is no address, and no notification block such as slack-webhook/team. "
            "`prefect block ls` lists the blocks."
        )
    return block


def _channel_at(address: str) -> Any:
    """A web address gets JSON with a `text`, which is also what Slack's webhooks read."""
    from apprise import Apprise

    if urlsplit(address).scheme in ("http", "https"):
        message = {"subject": "{{subject}}", "body": "{{body}}", "text": "{{subject}}\n{{body}}"}
        return CustomWebhookNotificationBlock(
            name="pairflow", url=address, json_data=message, headers=None, cookies=None
        )
    if Apprise.instantiate(address) is None:
        raise UserError(
            f"Apprise does not accept this {urlsplit(address).scheme}:// address. Give a webhook's "
            "URL, or one such as mailto://user:password@example.com."
        )
    return AppriseNotificationBlock(url=SecretStr(address))
