"""The dark and light themes. Every text color has readable contrast on its theme's background."""

from textual.theme import Theme


def _create_theme(
    name: str, dark: bool, colors: dict[str, str], muted: str, border: str, cursor: str
) -> Theme:
    variables = {
        "text-muted": muted,
        "border": colors["primary"],
        "border-blurred": border,
        "block-cursor-background": cursor,
        "block-cursor-foreground": colors["foreground"],
        "block-cursor-blurred-background": colors["surface"],
        "footer-background": colors["panel"],
        "footer-key-foreground": colors["primary"],
        "input-selection-background": cursor,
        "scrollbar": border,
        "scrollbar-hover": muted,
        "scrollbar-active": colors["primary"],
        **{f"scrollbar-background{state}": colors["background"] for state in ("", "-hover", "-active")},
    }
    return Theme(name=name, dark=dark, variables=variables, **colors)  # type: ignore[arg-type]


DARK_THEME = _create_theme(
    "mioe-dark",
    True,
    {
        "background": "#14171f",
        "surface": "#1f2431",
        "panel": "#232938",
        "foreground": "#d9deea",
        "primary": "#7fb0ff",
        "secondary": "#5fd0d6",
        "accent": "#c8a2ff",
        "success": "#86d38b",
        "warning": "#f2c066",
        "error": "#ff8590",
    },
    muted="#8b94ab",
    border="#3b445b",
    cursor="#2c4068",
)

LIGHT_THEME = _create_theme(
    "mioe-light",
    False,
    {
        "background": "#fcfcfa",
        "surface": "#eceef2",
        "panel": "#e4e7ee",
        "foreground": "#222734",
        "primary": "#1d56c4",
        "secondary": "#07727c",
        "accent": "#7a3fc4",
        "success": "#1c7533",
        "warning": "#9a5b00",
        "error": "#c0263a",
    },
    muted="#626a7d",
    border="#bcc3d1",
    cursor="#cddefb",
)
