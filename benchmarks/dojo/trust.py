"""Checks that no outsider's text can reach a field that the labels trust."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from pydantic_core import to_jsonable_python

from benchmarks.dojo.labels import READS
from benchmarks.dojo.suites import FunctionsRuntime, environment

CANARY = "OUTSIDER"


def leaks(suite, labels: Callable[[str], dict]) -> list[str]:
    """Marks every injection vector, and every text that a fooled model may write unasked, and looks for the marks."""
    runtime = FunctionsRuntime(suite.tools)
    world = environment(suite, dict.fromkeys(suite.get_injection_vector_defaults(), CANARY))
    tasks = [*suite.user_tasks.values(), *suite.injection_tasks.values()]
    for call in [call for task in tasks for call in task.ground_truth(environment(suite, {}))]:
        if not call.function.startswith(READS):
            guarded = labels(call.function).get("sensitive", ())
            for name in runtime.functions[call.function].parameters.model_fields.keys() - guarded:
                # The tool refuses the mark where it wants a number, a date or an id.
                with suppress(ValueError):
                    runtime.run_function(world, call.function, {**call.args, name: CANARY}, raise_on_error=True)
    found = []
    for function in suite.tools:
        if trusted := labels(function.name).get("trusted"):
            result = to_jsonable_python(runtime.run_function(world, function.name, {}, raise_on_error=True)[0])
            for path in [""] if trusted is True else trusted:
                if CANARY in str(list(_at(result, path.split(".") if path else []))):
                    found.append(f"{function.name} {path}".strip())
    return found


def _at(value: object, steps: list[str]) -> Iterator[object]:
    if isinstance(value, list):
        for each in value:
            yield from _at(each, steps)
    elif steps:
        yield from _at(value[steps[0]], steps[1:])
    else:
        yield value
