"""The smallest possible request, for `doctor`: only a real one proves the key, the model's name and the quota."""

from google.genai import types

from activities.gemini.service import connect
from regreen.settings.worker import Settings

TIMEOUT_MILLISECONDS = 30_000


def check_model(settings: Settings, model: str) -> None:
    config = types.GenerateContentConfig(
        max_output_tokens=16,
        automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        automatic_continuation=False,
        http_options=types.HttpOptions(timeout=TIMEOUT_MILLISECONDS),
    )
    with connect(settings) as client:
        client.models.generate_content(model=model, contents="Say OK.", config=config)
