"""One fix attempt: the model's tool loop, with a checkpoint after every step."""

from contextlib import ExitStack

import structlog
from temporalio import activity

from activities.context import current_settings, report_on_failure, save_checkpoint
from activities.gemini.configs import FIXING
from activities.gemini.model import SHORTEST_REPLY, Model, OutOfTokens, open_model, user_turn
from activities.project.workbench import Workbench, open_workbench
from activities.repair.conversation import Conversation
from activities.repair.toolbox import Toolbox
from regreen.brief.instructions import SENT_BACK, assignment_message, latest_evidence
from regreen.brief.layout import BRIEF_CHARS
from regreen.brief.tools import BadCall, Finish, GiveUp, parse_call
from regreen.records.messages import Assignment, Attempt, Ending
from regreen.text.redaction import redact
from regreen.text.wording import clip
from regreen.values import UserError

MAX_REPLIES = 50
MAX_FLAWED_REPLIES = 3
MAX_CHECKPOINT_BYTES = 1_500_000  # Temporal refuses a payload of 2 MB
TURN_OUTPUT_CHARS = 60_000
WARNING_TURNS = 3

log = structlog.get_logger()


@activity.defn
def attempt_fix(assignment: Assignment) -> Attempt:
    problem = assignment.problem
    if saved := activity.info().heartbeat_details:
        conversation = Conversation.unpack(saved[0])
    else:
        opening = user_turn(_masked(assignment_message(assignment)))
        conversation = Conversation(turns=[opening], patch=assignment.patch, evidence=list(assignment.evidence))
    report_on_failure(conversation.usage)
    with (
        open_model(problem.case.policy.model) as model,
        open_workbench(problem.case, problem.recipe, patch=conversation.patch) as bench,
        ExitStack() as later,
    ):

        def open_base() -> Workbench:
            """For the old versions, which only the brief of a new failure needs."""
            base = later.enter_context(open_workbench(problem.case, problem.recipe, side="base"))
            base.install()
            return base

        toolbox = Toolbox(assignment, bench, conversation, open_base)
        attempt = _Loop(model, toolbox, conversation, assignment.token_allowance).run()
    log.info("attempt ended", ending=attempt.ending.value, calls=conversation.usage.calls)
    return attempt.but(
        patch=conversation.patch,
        cause=clip(_masked(attempt.cause), 2_000),
        change=clip(_masked(attempt.change), 2_000),
        evidence=tuple(map(_masked, latest_evidence(conversation.evidence))),
        usage=conversation.usage,
        transcript=_masked(conversation.transcript()),
    )


class _Loop:
    def __init__(self, model: Model, toolbox: Toolbox, conversation: Conversation, allowance: int) -> None:
        self.model = model
        self.toolbox = toolbox
        self.conversation = conversation
        self.allowance = allowance

    def run(self) -> Attempt:
        """A resumed conversation may stand after a reply or after its tool results; either way it just goes on."""
        while True:
            ended = self._use_tools() if self.conversation.pending_calls else self._ask_model()
            if ended:
                return ended
            checkpoint = self.conversation.pack()
            if len(checkpoint) > MAX_CHECKPOINT_BYTES:
                return _broke_off("The conversation grew too long.")
            save_checkpoint(checkpoint)

    def _ask_model(self) -> Attempt | None:
        talk = self.conversation
        if len(talk.flaws) >= MAX_FLAWED_REPLIES:
            return _broke_off(f"{len(talk.flaws)} replies in a row were unusable; the last was {talk.flaws[-1]}.")
        if talk.usage.calls >= MAX_REPLIES:
            return _broke_off(f"The model had not finished after {MAX_REPLIES} turns.")
        try:
            answer = self.model.ask(
                talk.turns, FIXING, prompt_tokens=talk.prompt_tokens(FIXING), allowance=self._tokens_left
            )
        except OutOfTokens:
            return Attempt(ending=Ending.OUT_OF_TOKENS, cause="The token budget ran out before the model finished.")
        talk.hear(answer)
        report_on_failure(talk.usage)
        return _broke_off(f"The request was {answer.flaw}.") if answer.is_final else None

    def _use_tools(self) -> Attempt | None:
        talk, flaw = self.conversation, ""
        results: list[dict[str, str]] = []
        room = max(TURN_OUTPUT_CHARS // len(talk.pending_calls), 500)
        for call in talk.pending_calls:
            try:
                match parse_call(call.name or "", call.args or {}):
                    case GiveUp(diagnosis=diagnosis):
                        return Attempt(ending=Ending.GAVE_UP, cause=diagnosis)
                    case Finish(cause=cause, change=change):
                        self._check_ready(results)
                        if not (objection := self._objection()):
                            return Attempt(ending=Ending.FINISHED, cause=cause, change=change)
                        results.append({"output": f"{clip(_masked(objection), BRIEF_CHARS)}\n{SENT_BACK}"})
                    case tool:
                        results.append({"output": clip(_masked(self.toolbox.use(tool)), room)})
            except UserError as error:
                results.append({"error": clip(_masked(str(error)), min(room, 4_000))})
                flaw = f"a bad call ({results[-1]['error']})" if isinstance(error, BadCall) else flaw
            talk.patch = self.toolbox.draft.patch
        if self._is_running_out():
            results[-1]["note"] = "Few turns are left. Call finish or give_up soon."
        talk.respond(results, flaw)
        return None

    def _check_ready(self, results: list[dict[str, str]]) -> None:
        is_last = len(results) == len(self.conversation.pending_calls) - 1
        if not is_last or any("error" in result for result in results):
            raise BadCall("finish must be the last call of a turn in which no other call failed.")
        if not self.conversation.patch:
            raise BadCall("The patch is empty. Change something, or call give_up.")

    def _objection(self) -> str:
        """The model may insist, since the checks can fail here for what its own commands left behind."""
        talk = self.conversation
        if talk.patch == talk.sent_back:
            return ""
        objection = self.toolbox.objection_to_finishing()
        talk.sent_back = talk.patch if objection else ""
        return objection

    @property
    def _tokens_left(self) -> int:
        return self.allowance - self.conversation.usage.tokens

    def _is_running_out(self) -> bool:
        affordable = self._tokens_left // (self.conversation.prompt_tokens(FIXING) + SHORTEST_REPLY)
        return min(affordable, MAX_REPLIES - self.conversation.usage.calls) <= WARNING_TURNS


def _broke_off(cause: str) -> Attempt:
    return Attempt(ending=Ending.BROKE_OFF, cause=cause)


def _masked(text: str) -> str:
    return redact(text, current_settings().secrets())
