"""The self-review: a call of its own, which sees the attempt's evidence and diagnosis but not its conversation."""

from pydantic import ValidationError
from temporalio import activity

from activities.context import current_settings, save_checkpoint
from activities.gemini.configs import REVIEWING, Opinion
from activities.gemini.model import Answer, OutOfTokens, estimate_tokens, open_model, text_of, user_turn
from activities.temporal.pause import raise_if_paused
from regreen.brief.instructions import review_message
from regreen.records.messages import Review, ReviewRequest, Usage
from regreen.text.redaction import redact
from regreen.text.wording import clip

MAX_CALLS = 2
MAX_OBJECTIONS = 8


@activity.defn
def review_patch(request: ReviewRequest) -> Review:
    raise_if_paused(request.pause_of)
    question = user_turn(redact(review_message(request), current_settings().secrets()))
    prompt_tokens = estimate_tokens(REVIEWING, question)
    saved = activity.info().heartbeat_details
    usage = Usage.model_validate(saved[0]) if saved else Usage()
    with open_model(request.model) as model:
        while usage.calls < MAX_CALLS:
            try:
                allowance = request.token_allowance - usage.tokens
                answer = model.ask([question], REVIEWING, prompt_tokens=prompt_tokens, allowance=allowance)
            except OutOfTokens:
                return _no_opinion("No tokens were left for the self-review.", usage)
            usage += answer.usage
            if opinion := _opinion_in(answer):
                return _as_review(opinion, usage)
            save_checkpoint(usage.model_dump())
    return _no_opinion("The self-review gave no usable answer.", usage)


def _no_opinion(reason: str, usage: Usage) -> Review:
    return Review(approved=False, is_unusable=True, objections=(reason,), usage=usage)


def _opinion_in(answer: Answer) -> Opinion | None:
    try:
        opinion = Opinion.model_validate_json(text_of(answer.content)) if answer.content else None
    except ValidationError:
        return None
    # A refusal without a reason would leave the next attempt nothing to fix.
    return opinion if opinion and (opinion.approved or opinion.objections) else None


def _as_review(opinion: Opinion, usage: Usage) -> Review:
    objections = [clip(redact(f"{item.aspect}: {item.problem}"), 1_000) for item in opinion.objections]
    return Review(approved=not objections, objections=tuple(objections[:MAX_OBJECTIONS]), usage=usage)
