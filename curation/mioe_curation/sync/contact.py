"""Storage of the operator's contact, which Wikimedia requires in the User-Agent header."""

import os
from collections.abc import Callable

from mioe_curation.sync.config import validate_contact
from mioe_curation.workspace import Workspace

_SETTING_KEY = "contact"


def resolve_contact(
    workspace: Workspace, contact: str | None = None, prompt: Callable[[], str] | None = None
) -> str:
    """Return `contact`, else `MIOE_CONTACT`, else the stored contact, else the result of `prompt`, else "".

    A prompted contact is validated and stored immediately, so a failed sync does not prompt again.
    """
    contact = contact or os.environ.get("MIOE_CONTACT") or workspace.get_setting(_SETTING_KEY)
    if not contact and prompt:
        store_contact(workspace, contact := validate_contact(prompt()))
    return contact or ""


def store_contact(workspace: Workspace, contact: str) -> None:
    if contact != workspace.get_setting(_SETTING_KEY):
        workspace.set_setting(_SETTING_KEY, contact)
