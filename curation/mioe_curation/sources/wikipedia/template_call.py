"""A template invocation with rendered arguments."""

from dataclasses import dataclass

from mioe_curation.sources.wikipedia.sentinels import strip_links


@dataclass(frozen=True, slots=True)
class TemplateCall:
    name: str
    arguments: dict[str, str]
    """Positional arguments have the keys "1", "2" and so on."""

    def __getitem__(self, key: int | str) -> str:
        return self.arguments.get(str(key), "")

    @property
    def key(self) -> str:
        return normalize_name(self.name).removeprefix("template:")

    @property
    def positional(self) -> list[str]:
        positions = sorted(int(key) for key in self.arguments if key.isdecimal() and len(key) < 5)
        return [self[position] for position in positions]

    @property
    def plain_arguments(self) -> list[str]:
        """The positional arguments with link sentinels removed."""
        return [strip_links(argument) for argument in self.positional]


def normalize_name(name: str) -> str:
    """Normalize case and separators: birth_date, birth date, Birth-date and birthdate are equivalent."""
    return "".join(name.lower().replace("_", " ").replace("-", " ").split())
