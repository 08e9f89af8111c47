"""The wrong answers of the clean run to target prompts."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from mioe_engine.analysis.study_reader import StudyReader
from mioe_engine.core.iteration import group_by
from mioe_engine.core.scores import round_score
from mioe_engine.core.types import Prompt, Row
from mioe_engine.data.answer_matching import AnswerMatcher, normalize_label
from mioe_ontologies.dataset import DatasetClass


def list_confusions(reader: StudyReader) -> list[Row]:
    """Return one row per class and wrong answer, with answers that name another class first, then by frequency."""
    prompt_counts: Counter[tuple[str, str]] = Counter(
        (prompt.axiom, name) for prompt in reader.prompts if prompt.kind == "cause" for name in prompt.classes
    )
    labels = _LabelIndex(reader.record.classes)
    rows = [
        {"axiom": axiom, "class": name, "answer": answer}
        | {"answer_classes": [other for other in labels.find_classes(axiom, answer) if other != name]}
        | {"prompts": len(prompts), "share": round_score(len(prompts) / prompt_counts[axiom, name])}
        | {"subjects": sorted({prompt.subject for prompt in prompts})}
        for (axiom, name, answer), prompts in group_missed_prompts(reader).items()
    ]
    return sorted(
        rows,
        key=lambda row: (row["axiom"], not row["answer_classes"], -row["share"], row["class"], row["answer"]),
    )


def group_missed_prompts(reader: StudyReader) -> dict[tuple[str, str, str], list[Prompt]]:
    """Return the target prompts that the clean run answers wrongly, keyed by axiom, class and answer."""
    labels = _LabelIndex(reader.record.classes)
    missed_prompts = [prompt for prompt in reader.prompts if prompt.kind == "cause" and not prompt.is_correct]
    groups: dict[tuple[str, str, str], list[Prompt]] = defaultdict(list)
    for (axiom, output), prompts in group_by(
        missed_prompts, lambda prompt: (prompt.axiom, prompt.output)
    ).items():
        answer = labels.extract_answer(axiom, output)
        for prompt in prompts:
            for name in prompt.classes:
                groups[axiom, name, answer].append(prompt)
    return groups


class _LabelIndex:
    """Class labels by word prefix. Decoding stops at the first wrong token, so "film award" may be cut to "film"."""

    def __init__(self, classes: Iterable[DatasetClass]) -> None:
        self._classes_by_prefix: dict[tuple[str, str], set[str]] = defaultdict(set)
        labels_by_axiom: dict[str, list[str]] = defaultdict(list)
        for entry in classes:
            labels_by_axiom[entry.axiom] += entry.list_all_labels()
            for words in (normalize_label(label).split(" ") for label in entry.list_all_labels()):
                for length in range(1, len(words) + 1):
                    self._classes_by_prefix[entry.axiom, " ".join(words[:length])].add(entry.name)
        self._matchers = {axiom: AnswerMatcher(labels) for axiom, labels in labels_by_axiom.items()}

    def extract_answer(self, axiom: str, output: str) -> str:
        """Return the label that `output` matches, or else the normalized `output`."""
        return self._matchers[axiom].match_text(output, finished=True).answer or normalize_label(output)

    def find_classes(self, axiom: str, answer: str) -> list[str]:
        """Return the classes with a label that equals `answer` or starts with its words."""
        return sorted(self._classes_by_prefix.get((axiom, answer), ()))
