"""What went wrong with a request, whether to try again, and what to tell the user."""

import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from stepwell_chassis import http
from stepwell_chassis.secrets import Secrets
from stepwell_protocol.base import Json

TRIES = 4
LONGEST_WAIT = 60
REPLY_SECONDS = 1800
MOST_CHARACTERS = 1_000_000

CHECK_URL = "Check that {url} is the root of the provider's API; most end in /v1."
LATER = "Try again later, or choose another model."
_NAME = "Check the model's name; `resume RUN --model M` carries a run on with another."

_QUOTA = re.compile(r"insufficient_quota|exceeded your current quota|billing_hard_limit|credit balance|insufficient cr")
_CONTEXT = re.compile(
    r"context[ _](length|size|window)|maximum context|prompt is too long|too many tokens|maximum number of tokens"
)
_KEY = re.compile(r"api[ _]key")
_IMAGE = re.compile(r"image|multi-?modal|\bvision|content.{0,20}must be a string")
_SPELLINGS = {"top_p": r"\btop[_ ]?p\b", "reasoning_effort": r"effort\b|thinking[_ ]?level"}
_UNKNOWN = re.compile(
    r"unsupported|not (be )?(support|allow|permit|enabled)|n't support|unrecognized|unknown|unexpected|deprecated"
    r"|only.{0,40}support|max_completion_tokens"
)


class Fault(Exception):
    """`cause` continues "The model at URL ...". `said` is the provider's own text, which may hold secrets.

    In `step`, {key} and {url} stand for wherever this model's key and address are set.
    """

    def __init__(self, cause: str, step: str, said: str = "", *, tries: int = 1, wait: float = 0) -> None:
        super().__init__(cause)
        self.cause, self.step, self.said, self.tries, self.wait = cause, step, said, tries, wait
        self.complaint = ""
        """All of the answer in lower case, where it may be about something that the request could do without."""
        self.answered = True
        """False where `said` is the network's complaint, and not the provider's."""

    def refuses(self, names: Collection[str]) -> str | None:
        """The one of these parameters that the server does not take."""
        named = (name for name in names if re.search(_SPELLINGS.get(name, rf"\b{name}\b"), self.complaint))
        return next(named, None) if _UNKNOWN.search(self.complaint) else None

    def refuses_images(self, model: str) -> bool:
        """A complaint about anything else may quote a name such as llama-vision."""
        return bool(_IMAGE.search(re.sub(rf"(?<!\w){re.escape(model.lower())}(?!\w)", "", self.complaint)))


class Overfull(Fault):
    """The prompt does not fit the model's context."""


class CallRejected(Fault):
    """The provider reports the model's attempt at a tool call, in `said`, as an error of the request."""


@dataclass(frozen=True)
class Wording:
    """How one model's faults are told."""

    subject: str
    key: str
    url: str
    secrets: Secrets

    def explain(self, fault: Fault, tries: int, *, quote: bool = True) -> str:
        cause = fault.cause + (f", after {tries} tries" if tries > 1 else "")
        if fault.wait > LONGEST_WAIT:
            cause += f", and asks for a wait of {fault.wait:.0f} s"
        if (quote or not fault.answered) and (said := self._quotable(fault.said).rstrip(".")):
            cause += f": {said}"
        return f"The model {self.subject} {cause}. {fault.step.format(key=self.key, url=self.url)}"

    def note_dropped(self, setting: str) -> None:
        logging.getLogger("stepwell").warning("The model %s refuses `%s`, so that is left out.", self.subject, setting)

    def _quotable(self, said: str) -> str:
        """A provider's words on one short line, with no secret, query string or terminal escape."""
        said = re.sub(r"\?[^\s=]+=\S*|(?<=://)[^/\s]*@", "", self.secrets.redact(said)[:2000])
        said = " ".join("".join(c if c.isprintable() else " " for c in said).split())
        return said if len(said) <= 400 else f"{said[:400]}…"


def unreachable(said: str, *, timed_out: bool) -> Fault:
    if re.search(r"(?i)certificate.verify.failed|certificate is not trusted", said):
        step = "If its authority is your own, name that one's PEM file in `ca` or CUGA_INFERENCE_CA_CERT."
        fault = Fault("has a certificate that is not trusted", step, said)
    else:
        step = "Check that the server is up, and that {url} is right."
        fault = Fault("cannot be reached", step, said or "timed out", tries=2 if timed_out else TRIES)
    fault.answered = False
    return fault


def too_slow() -> Fault:
    return Fault("did not finish its reply in time", "Try again later, or raise the model's `timeout`.", tries=2)


def broke_off(said: str = "") -> Fault:
    return Fault("broke off its reply", f"{LATER} If it never replies: {CHECK_URL}", said, tries=TRIES)


def too_long() -> Fault:
    return Fault(f"wrote more than {MOST_CHARACTERS:,} characters", "Try again, or choose another model.")


def filtered() -> Fault:
    return Fault("was stopped by the provider's content filter", "Reword the task, or choose another model.")


def only_reasoned() -> Fault:
    step = "If you run its server, check that its reasoning parser suits the model; else choose another model."
    return Fault("sent reasoning but no answer", step, tries=2)


def from_answer(status: int, body: Json, headers: Mapping[str, str]) -> Fault:
    """The fault behind an error status, or behind an error that came inside a 200. `body` is JSON or plain text."""
    if isinstance(body, list) and body:
        body = body[0]
    error = (body.get("error") or body.get("errors") or body) if isinstance(body, dict) else body
    error = error[0] if isinstance(error, list) and error else error
    details = error if isinstance(error, dict) else {"message": error}
    said = str(details.get("message") or details.get("detail") or details.get("errorMessage") or error or "")
    if status == 200:
        code = str(details.get("status_code") or details.get("code") or details.get("status"))
        invalid = details.get("type") == "invalid_request_error"
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 400 if invalid else 500
    if details.get("code") == "tool_use_failed":
        return CallRejected("wrote a broken tool call", LATER, str(details.get("failed_generation") or ""))
    whole = str(body).lower()
    # Google gives the wait in the body.
    delay = re.search(r"retrydelay\W+([0-9]{1,9}(\.[0-9]+)?)s", whole)
    fault = _by_status(status, said, whole, http.retry_after(headers) or (float(delay[1]) if delay else 0))
    # llama.cpp and Ollama refuse an image with a 500, and OpenRouter with a 404.
    if status in (400, 404, 415, 422, 500) and not _CONTEXT.search(whole) and fault.said:
        fault.complaint = whole
    return fault


def _by_status(status: int, said: str, whole: str, wait: float) -> Fault:
    if page := said.lstrip().startswith("<"):
        said = ""
    if status == 402 or (status < 500 and _QUOTA.search(whole) and not wait):
        return Fault(f"has no quota left for this key ({status})", "Add credit, or change {key}.", said)
    if status == 429:
        return Fault("is limiting requests (429)", LATER, said, tries=TRIES, wait=wait)
    if status == 413 or _CONTEXT.search(whole):
        step = "Start a new thread, or choose a model with a longer context."
        return Overfull(f"found the prompt too long ({status})", step, said)
    if status in (408, 409) or (status >= 500 and status != 501):
        return Fault(f"failed ({status})", LATER, said, tries=TRIES, wait=wait)
    if status in (401, 403) or (not page and _KEY.search(whole)):
        return Fault(f"refused the key ({status})", "Set {key} to a key that may use this model.", said)
    if status == 404:
        return Fault("was not found (404)", f"{_NAME} {CHECK_URL}", said)
    if status < 400:
        return Fault(f"answered with a redirect ({status})", "Set {url} to the address it has moved to.")
    if page:
        return Fault(f"answered with a web page ({status})", CHECK_URL)
    if "content_filter" in whole:
        return filtered()
    return Fault(f"rejected the request ({status})", f"It must be a chat model that takes its settings. {_NAME}", said)
