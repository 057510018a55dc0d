"""The statements that extend a catalog table."""

from unittest.mock import Mock

import pytest

from cobought.storage.schema_evolution import add_missing_columns


@pytest.fixture
def session():
    """A mock session in which every table has the columns `n` and `run`."""
    mock_session = Mock()
    mock_session.table.return_value.columns = ["n", "run"]
    return mock_session


def test_add_missing_columns_adds_only_new_columns(session):
    add_missing_columns(session, "`shop`.rules", {"n": "bigint", "the lift": "double"})
    session.sql.assert_called_once_with("alter table `shop`.rules add columns (`the lift` double)")


def test_add_missing_columns_does_not_alter_complete_table(session):
    add_missing_columns(session, "`shop`.rules", {"n": "bigint"})
    session.sql.assert_not_called()
