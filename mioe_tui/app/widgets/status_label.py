"""A fixed-size label for frequently updated text."""

from textual.content import Content
from textual.widgets import Static


class StatusLabel(Static):
    """Takes its size from the style sheet only, so an update does not trigger a layout."""

    def on_mount(self) -> None:
        self.auto_links = False  # Clickable spans keep their own colors.

    def set_content(self, content: Content) -> None:
        if not (isinstance(self.content, Content) and self.content.is_same(content)):
            self.update(content, layout=False)
