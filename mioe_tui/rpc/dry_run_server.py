"""Runs `dry_run_study` in a child process, so that the app does not import torch."""

import sys
from pathlib import Path

from pydantic import TypeAdapter

from mioe_engine.config.study import Study
from mioe_tui.operations.studies import DryRunSummary, dry_run_study
from mioe_tui.rpc.transport import RpcClient, serve_requests


class DryRunClient(RpcClient):
    def __init__(self, workspace: Path) -> None:
        super().__init__(__name__, workspace)

    async def request_summary(self, study: Study) -> DryRunSummary:
        """Return the summary of `study`, or raise the `InputError` that a run would raise before loading weights."""
        return await self.send_request(study, TypeAdapter(DryRunSummary))


if __name__ == "__main__":
    serve_requests(lambda line, _: dry_run_study(Path(sys.argv[1]), Study.model_validate_json(line)))
