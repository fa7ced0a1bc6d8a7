"""The two kinds of request that Gemini gets: their instructions, tools and schema."""

from typing import Literal

from google.genai import types
from pydantic import BaseModel, StrictBool

from regreen.brief.instructions import FOR_FIXING, FOR_REVIEWING
from regreen.brief.tools import TOOLS, declaration


class Objection(BaseModel):
    aspect: Literal["correctness", "scope", "readability", "security"]
    problem: str


class Opinion(BaseModel):
    objections: list[Objection]  # first, so that the decision follows from them
    approved: StrictBool


# Left on, either would make further requests that nothing here counts.
_ONE_REQUEST = types.GenerateContentConfig(
    automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True), automatic_continuation=False
)
FIXING = _ONE_REQUEST.model_copy(
    update={
        "system_instruction": FOR_FIXING,
        "tools": [types.Tool(function_declarations=[types.FunctionDeclaration(**declaration(name)) for name in TOOLS])],
        "tool_config": types.ToolConfig(
            function_calling_config=types.FunctionCallingConfig(mode=types.FunctionCallingConfigMode.VALIDATED)
        ),
    }
)
REVIEWING = _ONE_REQUEST.model_copy(
    update={
        "system_instruction": FOR_REVIEWING,
        "response_mime_type": "application/json",
        "response_json_schema": Opinion.model_json_schema(),
    }
)
