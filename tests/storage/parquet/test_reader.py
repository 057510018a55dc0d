from support.file_system_faults import commit_run, read_served_run_numbers


def test_read_serves_last_series_when_path_contains_name_of_attempts_directory(spark, tmp_path):
    root = tmp_path / "login_attempts"
    commit_run(spark, root, 1, key="earlier")
    commit_run(spark, root, 2, key="later")
    assert read_served_run_numbers(spark, root) == {2}
