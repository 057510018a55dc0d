"""The examples in the docstrings of the public functions."""

import doctest

import pandas
import pytest

import cobought

FUNCTION_NAMES = [name for name in cobought.__all__ if name.islower()]


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_public_function_documents_parameters_result_and_example(name):
    lines = [line.strip() for line in getattr(cobought, name).__doc__.splitlines()]
    assert {"Parameters", "Returns", "Examples"} <= set(lines)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_docstring_example_gives_documented_output(name, spark, tmp_path):
    namespace = {"cobought": cobought, "pandas": pandas, "spark": spark, "directory": tmp_path}
    docstring = getattr(cobought, name).__doc__
    example = doctest.DocTestParser().get_doctest(docstring, namespace, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0
