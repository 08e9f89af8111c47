"""The terminal app."""

import gc
from pathlib import Path


def launch_app(workspace_directory: Path) -> None:
    """Run the app on the workspace in `workspace_directory`, or offer to create one there."""
    # A garbage collection that traversed every imported module would delay startup and stall scrolling.
    gc.disable()
    from mioe_tui.app.application import MioeApp

    app = MioeApp(workspace_directory)
    gc.freeze()
    gc.enable()
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)
