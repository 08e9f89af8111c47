"""The class hierarchy as a tree, with subject counts, coverage and review progress."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from mioe_curation.types import ClassSummary
from mioe_ontologies.dataset import AXIOMS, Axiom
from mioe_tui.app.styled_text import MUTED, create_content, render_bar
from mioe_tui.app.widgets.column_layout import Column
from mioe_tui.app.widgets.table import Table

NodeKey = tuple[Axiom | None, str, bool]

_MAX_DEPTH = 6
_MIN_GROUP_SIZE = 4


@dataclass
class ClassNode:
    """A class, or a group of classes: the root (depth 0), an axiom (depth 1) or a parent that is not a class."""

    name: str
    axiom: Axiom | None
    depth: int
    summary: ClassSummary | None = None
    """None for a group."""
    classes: list[ClassSummary] = field(default_factory=list)
    """The class itself, or all classes in the group."""
    children: list[ClassNode] = field(default_factory=list)

    @property
    def key(self) -> NodeKey:
        return self.axiom, self.name, self.depth < 2

    def iter_nodes(self, collapsed_keys: Sequence[NodeKey] = ()) -> Iterator[ClassNode]:
        """Yield this node and its descendants in preorder, skipping the children of `collapsed_keys`."""
        yield self
        for child in () if self.key in collapsed_keys else self.children:
            yield from child.iter_nodes(collapsed_keys)


def build_class_tree(classes: Sequence[ClassSummary]) -> ClassNode:
    """Return the root of a tree that contains each of `classes` once.

    A class is under its nearest ancestor that is a class or has `_MIN_GROUP_SIZE` of them, or else its first parent.
    """
    root = ClassNode("All classes", None, 0, classes=list(classes))
    for axiom in AXIOMS:
        if summaries := {summary.name: summary for summary in classes if summary.axiom == axiom}:
            root.children.append(_build_axiom_node(axiom, summaries))
    return root


def _build_axiom_node(axiom: Axiom, summaries: dict[str, ClassSummary]) -> ClassNode:
    children_by_parent: dict[str | None, list[str]] = defaultdict(list)
    sizes = Counter(name for summary in summaries.values() for name in summary.ancestors)
    for name, summary in summaries.items():
        groups = [
            group for group in summary.ancestors if group in summaries or sizes[group] >= _MIN_GROUP_SIZE
        ]
        children_by_parent[next(iter(groups or summary.parents), None)].append(name)
    unvisited = dict.fromkeys([*summaries, *(name for name in children_by_parent if name)])

    def build_subtree(name: str, depth: int) -> ClassNode:
        del unvisited[name]
        node = ClassNode(name, axiom, depth, summaries.get(name))
        for child in children_by_parent[name] if depth < _MAX_DEPTH else ():
            if child in unvisited:
                node.children.append(build_subtree(child, depth + 1))
        members = [node] if node.summary else node.iter_nodes()
        node.classes = [member.summary for member in members if member.summary]
        return node

    axiom_node = ClassNode(axiom, axiom, 1, classes=list(summaries.values()))
    top_names = [name for name in unvisited if name not in summaries or not summaries[name].parents]
    axiom_node.children = [build_subtree(name, 2) for name in sorted(top_names, key=str.casefold)]
    while unvisited:  # An imported hierarchy can contain cycles, or exceed _MAX_DEPTH.
        axiom_node.children.append(build_subtree(next(iter(unvisited)), 2))
    return axiom_node


class ClassTree(Table[ClassNode]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "space",
            "toggle_node",
            "Collapse",
            False,
            id="dataset.toggle",
            tooltip="Collapse or expand a node",
        )
    ]

    def __init__(self) -> None:
        super().__init__()
        self.root = build_class_tree([])
        self.pending_selection: NodeKey | None = None
        """The node that the next `rebuild_tree` selects."""
        self._collapsed_keys: list[NodeKey] = []

    def on_mount(self) -> None:
        self.set_columns(
            [
                Column("Class", self._render_label, 20, flex=1),
                Column(
                    "Subjects",
                    lambda node: sum(summary.subjects for summary in node.classes),
                    8,
                    align_right=True,
                ),
                Column("Coverage", _render_coverage, 11),
                Column("Conflicts", _render_conflict_count, 9, align_right=True),
                Column("Reviewed", _render_review_progress, 8, align_right=True),
            ]
        )

    def rebuild_tree(self, classes: Sequence[ClassSummary]) -> None:
        self.root = build_class_tree(classes)
        self.select_node(self.pending_selection or (self.row or self.root).key)
        self.pending_selection = None

    def select_node(self, key: NodeKey) -> None:
        """Expand the ancestors of the node with `key`, and move the cursor to it if it exists."""
        for node in self.root.iter_nodes():
            if node.key in self._collapsed_keys and any(
                descendant.key == key for child in node.children for descendant in child.iter_nodes()
            ):
                self._collapsed_keys.remove(node.key)
        rows = list(self.root.iter_nodes(self._collapsed_keys))
        self.invalidate_rows()
        self.set_rows(
            rows, index=next((index for index, node in enumerate(rows) if node.key == key), self.index)
        )

    def action_toggle_node(self) -> None:
        if (node := self.row) and node.children and node.depth:
            if node.key in self._collapsed_keys:
                self._collapsed_keys.remove(node.key)
            else:
                self._collapsed_keys.append(node.key)
            self.select_node(node.key)

    def _render_label(self, node: ClassNode) -> Content:
        if not node.depth:
            return create_content(node.name, "bold")
        arrow = "  " if not node.children else "▸ " if node.key in self._collapsed_keys else "▾ "
        style = "" if node.summary else "bold $secondary" if node.depth == 1 else MUTED
        return create_content("  " * (node.depth - 1) + arrow, MUTED) + create_content(
            node.name, style, limit=100
        )


def _render_coverage(node: ClassNode) -> Content | None:
    pair_count = sum(summary.subjects * len(summary.attributes) for summary in node.classes)
    if not pair_count:
        return None
    fraction = sum(sum(summary.filled.values()) for summary in node.classes) / pair_count
    return create_content(f"{_format_percentage(fraction):>4} ") + render_bar(fraction, 6, "$secondary")


def _render_conflict_count(node: ClassNode) -> Content | None:
    count = sum(summary.statuses["conflict"] for summary in node.classes)
    return create_content(f"{count:,}", "$error") if count else None


def _render_review_progress(node: ClassNode) -> Content | None:
    decided = sum(summary.statuses["decided"] for summary in node.classes)
    total = decided + sum(summary.statuses["conflict"] for summary in node.classes)
    return (
        create_content(_format_percentage(decided / total), "$success" if decided == total else "")
        if total
        else None
    )


def _format_percentage(fraction: float) -> str:
    """Format `fraction` rounded down, so that only 1.0 is displayed as 100%."""
    return f"{int(fraction * 100 + 1e-9)}%"
