"""A run or a slim that is started from the page. It works in a thread, and asks before it sends or spends anything."""

import secrets
import threading
from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

import dreaming
from dreaming.errors import DreamingError, IncompleteError, describe_error
from dreaming.hosts import model_choice
from dreaming.pipeline.env import open_env
from dreaming.pipeline.load import load
from dreaming.records.calls import Caps
from dreaming.records.changes import Run
from dreaming.settings import Options

Task = Literal["run", "slim"]

_LOCAL = "local"
_TRIES_TO_STOP = 10
_SECONDS_PER_TRY = 0.1


class Question(Struct, frozen=True, kw_only=True):
    """What a person is told before they say yes."""

    id: str  # The answer must have it, so that a yes is to this estimate and no other.
    model: str
    second_model: str  # That holds the lessons against memory.
    recipient: str  # Whose computers the requests go to, if we know.
    planned: Run | None  # The dry run, with its estimate and its requests. None if there is no model.
    caps: Caps
    may_write: bool  # The mode lets a run write with nobody's say.


class Job(Struct, frozen=True, kw_only=True):
    """How far the latest run or slim has got."""

    task: Task
    options: Options
    stage: Literal["estimating", "asking", "working", "done"]
    question: Question | None = None
    percent_read: int = 0  # Of the new transcripts.
    messages: tuple[str, ...] = ()  # One for each call to a model.
    result: Run | None = None
    error: str = ""

    @property
    def is_busy(self) -> bool:
        """Whether its thread is at work."""
        return self.stage in ("estimating", "working")


class Jobs:
    """Holds the page's one job. While that is busy only its thread replaces it, so no lock is needed."""

    def __init__(self) -> None:
        self.job: Job | None = None
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def begin(self, task: Task, options: Options) -> None:
        """Work out what a task would send. If it would send nothing and write nothing, carry it out."""
        if self.job and self.job.is_busy:
            return  # As after a double click. The page shows the job that is under way.
        # A pool of processes is not safe to start from a thread.
        options = replace(options, workers=1, progress=self._note_progress, notify=self._note_message)
        self.job = Job(task=task, options=options, stage="estimating")
        self._in_a_thread(self._estimate)

    def answer(self, question_id: str, *, with_model: bool) -> None:
        """Carry out the task that was asked about, with the model that was named or with none."""
        job = self.job
        if job is None or job.question is None or job.question.id != question_id:
            raise DreamingError("That is not the latest estimate. Nothing was sent. Look at this one, or start again.")
        if job.stage != "asking":
            return
        options = _without_a_model(job.options)
        if with_model and job.question.planned:
            options = replace(job.options, model=job.question.model, reduce_model=job.question.second_model)
        self.job = replace(job, options=options, stage="working", messages=())
        self._in_a_thread(self._work)

    def stop(self) -> None:
        """End the job as Ctrl-C would, and wait a moment for that. A request to a model's API cannot be called back."""
        if self._thread is None:
            return
        from dreaming.models.backends import program

        self._stopping.set()
        for _ in range(_TRIES_TO_STOP):
            program.stop_all()  # An agent's program would outlive the page, and go on spending.
            self._thread.join(_SECONDS_PER_TRY)

    def _estimate(self, job: Job) -> None:
        question = _question_for(job)
        if question:
            self._update(stage="asking", question=question)
            return
        self._update(stage="working", options=_without_a_model(job.options))
        assert self.job
        self._work(self.job)

    def _work(self, job: Job) -> None:
        self._update(result=_carry_out(job.task, job.options, dry_run=False), stage="done")

    def _in_a_thread(self, step: Callable[[Job], None]) -> None:
        def run_step() -> None:
            assert self.job
            try:
                step(self.job)
            except IncompleteError as error:
                self._update(stage="done", result=error.run, error=str(error))
            except KeyboardInterrupt:
                self._update(stage="done", error="You stopped it. Nothing more is sent.")
            except Exception as error:  # The page says it, and the terminal shows no traceback.
                self._update(stage="done", error=describe_error(error))

        self._stopping.clear()
        self._thread = threading.Thread(target=run_step, daemon=True)
        self._thread.start()

    def _note_progress(self, bytes_read: int, total_bytes: int) -> None:
        self._update(percent_read=100 * bytes_read // max(1, total_bytes))

    def _note_message(self, message: str) -> None:
        if self._stopping.is_set():
            raise KeyboardInterrupt  # This is called before the first call to a model, and after each.
        assert self.job
        self._update(messages=(*self.job.messages, message))

    def _update(self, **fields: object) -> None:
        assert self.job
        self.job = replace(self.job, **fields)


def _without_a_model(options: Options) -> Options:
    return replace(options, model=_LOCAL, reduce_model=None, episodes=None, record=None)


def _carry_out(task: Task, options: Options, *, dry_run: bool) -> Run:
    if task == "slim":
        return dreaming.slim(options, dry_run=dry_run)
    return dreaming.run(options, dry_run=dry_run)


def _question_for(job: Job) -> Question | None:
    """Return what to ask before a task, or None if it would send nothing and write no memory."""
    with open_env(job.options, writing=False) as env:
        settings = env.settings
        if env.project:
            may_write = load(env, env.project, only_files=()).mode == "auto"
        else:
            may_write = settings.mode in ("", "auto")  # With none set, any project's store may ask for `auto`.
    may_write = may_write and job.task == "run"

    model = settings.model
    recipient = ""
    if model == _LOCAL and job.task == "run" and not job.options.model:
        offer = model_choice.find_offer(job.options)
        if offer:
            model = offer.model
            recipient = f"{offer.vendor}, or the provider that your {offer.program} is set to use, under your login"
    if model == _LOCAL and not may_write:
        return None

    planned = None
    if model != _LOCAL:
        planned = _carry_out(job.task, replace(job.options, model=model), dry_run=True)
    return Question(
        id=secrets.token_hex(8),
        model=model,
        second_model=settings.reduce_model or model,
        recipient=recipient,
        planned=planned,
        caps=settings.caps,
        may_write=may_write,
    )
