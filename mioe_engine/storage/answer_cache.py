"""Cache of clean-run outputs across studies, so that the filter generates each prompt's answer only once."""

import time
import uuid
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from mioe_engine.config.study import Study
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import ModelInfo, Prompt
from mioe_engine.storage.artifacts import compute_content_id, get_model_identity, get_package_versions
from mioe_engine.storage.study_store import StudyStore, open_study_artifacts, read_prompts, write_prompts
from mioe_ontologies.common.atomic_write import remove_temporary_files, write_file_atomically
from mioe_ontologies.common.garbage_collection import pause_garbage_collection
from mioe_ontologies.dataset import DatasetClass
from mioe_ontologies.errors import InputError


class AnswerCache:
    """The answers under `studies_directory` that the same model generated and the same rules matched.

    They come from stored studies, and from the write-ahead journals of filters that are running or were killed.
    """

    def __init__(
        self,
        studies_directory: Path,
        study: Study,
        model: ModelInfo,
        engine: str,
        classes: list[DatasetClass],
    ) -> None:
        self._studies, self._classes = open_study_artifacts(studies_directory), classes
        self._generation_key = (
            get_model_identity(model),
            engine,
            get_package_versions(),
            study.max_answer_tokens,
        )
        self._journal_directory = studies_directory / ".answers"
        class_records = [dataset_class.model_dump(mode="json") for dataset_class in classes]
        self._journal_key = compute_content_id(*self._generation_key, class_records)

    def iter_cached_prompts(self) -> Iterator[list[Prompt]]:
        """Yield the prompts of each compatible journal file and study. Unreadable files are cache misses."""
        for path in sorted(self._journal_directory.glob(f"{self._journal_key}.*")):
            with suppress(InputError, OSError):
                yield read_prompts(path)
        classes = group_by(self._classes, lambda dataset_class: dataset_class.axiom)
        for path, record in self._studies.list_records().items():
            max_answer_tokens = record.settings["max_answer_tokens"]
            stored_key = get_model_identity(record.model), record.engine, record.versions, max_answer_tokens
            # The labels of an axiom compete in answer matching, so its classes must be equal too.
            stored_classes = group_by(record.classes, lambda dataset_class: dataset_class.axiom)
            axioms = {axiom for axiom in classes if classes[axiom] == stored_classes.get(axiom)}
            if axioms and stored_key == self._generation_key:
                with suppress(InputError, OSError):
                    yield [prompt for prompt in StudyStore(path).read_prompts() if prompt.axiom in axioms]

    @contextmanager
    def open_journal(self, study_id: str, flush_seconds: float) -> Iterator[Callable[[list[Prompt]], None]]:
        """Yield a function that appends answered prompts to the journal of `study_id`.

        The buffer is flushed at most every `flush_seconds`, and if the block raises. If the block completes, the
        study directory holds the answers and the journal is deleted.
        """
        prefix = f"{self._journal_key}.{study_id}"
        buffer: list[Prompt] = []
        last_flush_time = time.monotonic()

        def flush_buffer() -> None:
            nonlocal last_flush_time
            if buffer:
                with write_file_atomically(
                    self._journal_directory / f"{prefix}.{uuid.uuid4().hex}.parquet"
                ) as path:
                    write_prompts(path, buffer)
            buffer.clear()
            last_flush_time = time.monotonic()

        def append_prompts(prompts: list[Prompt]) -> None:
            buffer.extend(prompts)
            if time.monotonic() - last_flush_time >= flush_seconds:
                flush_buffer()

        remove_temporary_files(self._journal_directory, prefix)
        try:
            yield append_prompts
        except BaseException:
            with suppress(OSError):  # Do not mask the original error.
                flush_buffer()
            raise
        for path in self._journal_directory.glob(f"{prefix}.*"):
            path.unlink()


@pause_garbage_collection()
def apply_cached_answers(prompts: list[Prompt], cached_batches: Iterable[list[Prompt]]) -> list[Prompt]:
    """Return `prompts` with the outputs of equivalent cached prompts. Stops reading once all have been found."""
    keys = {_get_prompt_key(prompt) for prompt in prompts if prompt.kind}
    cached_by_key: dict[Hashable, Prompt] = {}
    for batch in cached_batches:
        for prompt in batch:
            if (key := _get_prompt_key(prompt)) in keys:
                cached_by_key.setdefault(key, prompt)
        if len(cached_by_key) == len(keys):
            break
    return [
        replace(
            prompt,
            output=cached.output,
            output_tokens=cached.output_tokens,
            answer_length=cached.answer_length,
            answer=cached.answer,
        )
        if (cached := cached_by_key.get(_get_prompt_key(prompt)))
        else prompt
        for prompt in prompts
    ]


def _get_prompt_key(prompt: Prompt) -> Hashable:
    return prompt.axiom, prompt.kind, prompt.tokens, prompt.answers
