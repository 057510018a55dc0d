"""The nightly job as a DAG for Airflow 2 or 3. Requires apache-airflow-providers-apache-spark."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator

try:
    from airflow.sdk import DAG, CronDataIntervalTimetable
    from airflow.sdk.exceptions import AirflowFailException
except ImportError:  # Airflow 2, and early releases of 3
    from airflow import DAG
    from airflow.exceptions import AirflowFailException
    from airflow.timetables.interval import CronDataIntervalTimetable

# The run key is the date, so a retry replaces the earlier attempt. The upper bound on `day` stops a
# backfill from reading data that is later than its date.
APPLICATION_ARGS = [
    *("--config", "/opt/cobought/conf/nightly.toml"),
    *("--run", "{{ ds }}"),
    *("--where", "day > date_sub('{{ ds }}', 28) and day <= '{{ ds }}'"),
]
# 2: invalid input or flags. 3: the --min-baskets or --max-input-drop check failed.
NON_RETRYABLE_EXIT_STATUSES = {2, 3}


class CoboughtSubmitOperator(SparkSubmitOperator):
    """Fails the task without a retry on an exit status in NON_RETRYABLE_EXIT_STATUSES."""

    def execute(self, context: Any) -> None:
        try:
            super().execute(context)
        except Exception as error:
            # The provider exposes spark-submit's exit status only in its error message.
            status_match = re.search(r"Error code is: (-?\d+)", str(error))
            if status_match and int(status_match[1]) in NON_RETRYABLE_EXIT_STATUSES:
                raise AirflowFailException(str(error)) from error
            raise


with DAG(
    "affinity",
    # With a data interval, `ds` is the day that just ended. On Airflow 3, "@daily" is a trigger
    # timetable, whose `ds` is the day that just began.
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2027, 1, 1, tzinfo=UTC),
    catchup=False,
):
    CoboughtSubmitOperator(
        task_id="mine",
        conn_id="spark_default",
        deploy_mode="client",  # so that the job's exit status is the task's
        application="/opt/cobought/jobs/mine.py",
        application_args=APPLICATION_ARGS,
        retries=2,
        retry_delay=timedelta(minutes=10),
    )
