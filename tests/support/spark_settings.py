"""Change a setting of the shared Spark session for one test."""

from contextlib import contextmanager


@contextmanager
def override_setting(spark, name, value):
    previous_value = spark.conf.get(name, None)
    spark.conf.set(name, value)
    try:
        yield
    finally:
        if previous_value is None:
            spark.conf.unset(name)
        else:
            spark.conf.set(name, previous_value)
