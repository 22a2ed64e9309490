"""Assertions that many suites share."""

from typing import Any

from support.resource import Resource
from support.sandbox import Sandbox
from support.values import Properties


def assert_settled(resource: Resource, inputs: Properties, **options: Any) -> None:
    """The next `up` would do nothing, a refresh sees no drift, and the `up` after that would do nothing either."""
    before = resource.preview(inputs, **options)
    assert before.operation == "same", before.diff
    refresh = resource.refresh()
    assert refresh.operation == "same", refresh.diff
    after = resource.preview(inputs, **options)
    assert after.operation == "same", after.diff


def assert_mentions(text: str, *words: str) -> None:
    """`text` holds each of the words, in any letter case."""
    missing = [word for word in words if word.lower() not in text.lower()]
    assert not missing, f"{missing} not in: {text}"


def assert_refused_unless_the_run_mends_it(
    resource: Resource, sandbox: Sandbox, inputs: Properties, *words: str
) -> None:
    """For a fault that another resource of the same run could mend: the preview warns, and `up` writes nothing."""
    sandbox.clear_log()
    assert_mentions(resource.preview(inputs).warnings, *words)
    assert_mentions(resource.up(inputs, fails=True).problems, *words)
    assert sandbox.writes() == []
