"""A pane with a prompt and the model's most probable answers, each compared with the clean run."""

from textual.content import Content
from textual.widget import Widget

from mioe_engine.modulation.lab.types import Answer, LabResponse
from mioe_ontologies.errors import InputError
from mioe_tui.app.screens.lab.client import LabClient
from mioe_tui.app.styled_text import MUTED, create_content, join_lines, render_bar, render_prompt
from mioe_tui.rpc.lab_server import LabRequest, ModulateRequest, PromptWithSpan

_PERCENTAGES_WIDTH = len(" 100% was 100%")


class AnswersPane(Widget):
    DEFAULT_CLASSES = "pane"
    ALLOW_SELECT = False

    def __init__(self, title: str, is_attribute: bool = False) -> None:
        super().__init__()
        self._heading, self._is_attribute = title, is_attribute
        self._displayed: tuple[PromptWithSpan, LabResponse | InputError | None] | None = None
        self._displayed_request: LabRequest | None = None

    def show_response(self, current_request: LabRequest | None, client: LabClient) -> None:
        """Show the response to `current_request`, or the previous response while it is pending."""
        self.display = current_request is not None
        if current_request is None:
            return
        request = client.get_displayable_request(current_request)
        response = client.responses.get(request) if request else None
        if (current_request.prompt, response) != self._displayed or request != self._displayed_request:
            self._displayed, self._displayed_request = (current_request.prompt, response), request
            title, caption = create_content(self._heading), ""
            if request and isinstance(response, LabResponse):
                title += create_content(", clean run: ", MUTED) + render_answer(response.clean[0])
                caption = self._format_caption(request, response)
            self.border_title, self.border_subtitle = title, create_content(caption)

    def render(self) -> Content:
        if self._displayed is None:
            return Content()
        (request_prompt, response), (width, height) = self._displayed, self.size
        prompt_height = 2 if height < 9 else 3
        prompt_text, span, site_span = (
            (response.prompt, response.span, response.site_span)
            if isinstance(response, LabResponse)
            else (request_prompt.text, request_prompt.span, None)
        )
        max_prefix_length = max(12, (prompt_height - 1) * width + width // 2 - len(prompt_text[span[0] :]))
        prompt_content = render_prompt(prompt_text, span, site_span, max_prefix_length) + create_content(
            " ___", "$primary"
        )
        prompt_lines = prompt_content.wrap(max(1, width))[-prompt_height:]
        prompt_lines += [Content()] * (prompt_height - len(prompt_lines))
        if isinstance(response, LabResponse):
            answers = response.answers[: height - prompt_height]
            return join_lines(
                [*prompt_lines, *(self._render_answer_row(answer, response) for answer in answers)]
            )
        message = (
            create_content(f"✗ {response}", "$error", limit=400)
            if response
            else create_content("Running the model…", MUTED)
        )
        return join_lines([*prompt_lines, message])

    def _format_caption(self, request: LabRequest, response: LabResponse) -> str:
        """Format the probability and the α of `request`, which lags behind the slider during key repeat."""
        probability = get_clean_answer_probability(response) if self._is_attribute else response.probability
        label = (
            "kept"
            if self._is_attribute
            else request.concept[:14]
            if isinstance(request, ModulateRequest)
            else ""
        )
        caption = f"{label}: {'lost' if probability is None else f'{probability:.0%}'}" if label else ""
        return f"{caption} at α {request.alpha:+g}" if isinstance(request, ModulateRequest) else caption

    def _render_answer_row(self, answer: Answer, response: LabResponse) -> Content:
        is_clean_top = answer.text == response.clean[0].text
        is_new_top = response.probability is None and answer is response.answers[0] and not is_clean_top
        color = ""
        if answer.is_concept or is_new_top:
            color = "$primary"
        elif is_clean_top and self._is_attribute:
            color = "$success"
        clean_probability = _find_probability(response.clean, answer.text)
        text_width = min(22, (self.size.width - _PERCENTAGES_WIDTH) * 3 // 5)
        return Content.assemble(
            render_answer(answer, color and f"bold {color}").truncate(
                text_width - 1, ellipsis=True, pad=True
            ),
            " ",
            render_bar(answer.probability, self.size.width - _PERCENTAGES_WIDTH - text_width, color or MUTED),
            create_content(f" {answer.probability:4.0%}", "bold" if color else ""),
            create_content(" new" if clean_probability is None else f" was {clean_probability:.0%}", MUTED),
        )


def get_clean_answer_probability(response: LabResponse) -> float | None:
    """Return the patched probability of the clean run's top answer, or None if it is not in `response.answers`."""
    return _find_probability(response.answers, response.clean[0].text)


def render_answer(answer: Answer, style: str = "") -> Content:
    return create_content(answer.text.replace("\n", "↵") if answer.text.strip(" ") else "␣", style, limit=40)


def _find_probability(answers: list[Answer], answer_text: str) -> float | None:
    return next((answer.probability for answer in answers if answer.text == answer_text), None)
