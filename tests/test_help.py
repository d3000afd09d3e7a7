"""Every public method explains itself in `help()`, with an example that runs."""

import doctest
import inspect

import pandas as pd
import pytest

from ledger import Ledger
from ledger.results import Report

METHODS = [method for name, method in inspect.getmembers(Ledger, inspect.isfunction) if not name.startswith("_")]
METHODS += [Ledger, Report.html, Report.figure, inspect.getattr_static(Report, "render")]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.__name__)
def test_the_docstring_names_each_parameter_and_its_example_runs(method, clock, authority):
    text, signature = inspect.getdoc(method), inspect.signature(method)
    assert all(name in text for name in signature.parameters if name not in ("self", "options"))
    assert "Returns" in text or signature.return_annotation in (None, signature.empty)
    names = {"ledger": Ledger("forecasts.db", forecaster="me"), "Ledger": Ledger, "pd": pd, "authority": authority}
    example = doctest.DocTestParser().get_doctest(text, names, method.__name__, None, 0)
    assert example.examples
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed == 0
