"""Whole processes: spark-submit, installs, kill -9, a metastore and Spark Connect."""

import shutil
import sys

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import reference_implementation as reference
from support.baskets import parse_baskets
from support.processes import (
    ROOT,
    kill_process_tree,
    read_mined_tables,
    run_process,
    run_python_script,
    start_process,
    wait_for_log_text,
)
from support.results import get_itemset_counts, get_rule_counts

pytestmark = pytest.mark.slow
BASKETS = parse_baskets("abc*7, ab*2, bcd*5, d*3, ae")
ITEMSETS = reference.find_itemsets(BASKETS, 5)
RULES = reference.generate_rules(BASKETS, ITEMSETS, 0.1)


@pytest.fixture
def directory(tmp_path):
    pq.write_table(pa.table({"items": BASKETS}), tmp_path / "in.parquet")
    return tmp_path


@pytest.mark.parametrize("engine", ["numba", "mllib"])
def test_spark_submit_matches_reference_implementation(directory, engine):
    run_process(
        f"spark-submit --master local[2] --conf spark.ui.enabled=false {ROOT}/jobs/mine.py --input in.parquet --engine {engine} --output out",
        directory,
    )
    itemsets, rules = read_mined_tables(directory / "out")
    assert (get_itemset_counts(itemsets), get_rule_counts(rules)) == (ITEMSETS, RULES)


def test_substitutes_writes_millions_of_pairs_with_default_heap(tmp_path):
    customer_count = 25_000
    product_count = 4200
    items = np.random.default_rng(0).integers(product_count, size=(20 * customer_count, 20))
    customer = np.arange(len(items)) % customer_count
    pq.write_table(pa.table({"items": list(items), "customer": customer}), tmp_path / "in.parquet")
    run_process(
        f"spark-submit --master local[2] --conf spark.ui.enabled=false {ROOT}/jobs/substitutes.py --input in.parquet --min-customers 1 --output out",
        tmp_path,
    )
    pairs = pq.read_table(tmp_path / "out/substitutes").to_pandas()
    item_a, item_b = (pairs[side].astype(int) for side in ("item_a", "item_b"))
    bought = np.zeros((customer_count, product_count), np.float32)
    bought[customer[:, None], items] = 1
    assert len(pairs) == (item_a * product_count + item_b).nunique() > 2_000_000
    assert np.array_equal(pairs.n_shared_customers, (bought.T @ bought)[item_a, item_b])
    baskets = items.tolist()
    for pair in pairs.head(5).itertuples():
        assert pair.n_both == reference.count_baskets(baskets, [int(pair.item_a), int(pair.item_b)])


def test_invalid_input_exits_with_status_2_and_one_message(directory):
    process = run_process(
        "cobought mine --input in.parquet --where 'x > 1' --output out", directory, status=2
    )
    assert all(" cobought " in line for line in process.stderr.splitlines()[:-1])
    assert process.stderr.splitlines()[-1].startswith("cobought: bad SQL")
    run_process(
        f"spark-submit {ROOT}/jobs/mine.py --input absent --output out", directory, status=2
    )


def test_out_of_memory_exits_with_status_1_and_names_cause(directory):
    pq.write_table(pa.table({"items": [["a" * 300_000_000]]}), directory / "huge.parquet")
    command = (
        "cobought mine --spark-conf spark.driver.memory=600m --input huge.parquet --output out"
    )
    assert "ran out of memory" in run_process(command, directory, status=1).stderr.splitlines()[-1]
    assert not (directory / "out").exists()


def test_missing_java_exits_with_status_2_and_names_version(directory):
    assert (
        "needs Java 17"
        in run_process(
            f"{ROOT}/scripts/demo.sh", directory, status=2, JAVA_HOME=str(directory)
        ).stderr
    )
    assert (
        "Java 17"
        in run_process(
            "cobought mine --input in.parquet --output out",
            directory,
            status=2,
            JAVA_HOME=str(directory),
        ).stderr
    )


def test_command_leaves_no_process_and_no_cache_directory(directory):
    with start_process(
        "cobought mine --input in.parquet --output out",
        directory / "log",
        XDG_CACHE_HOME=str(directory / "cache"),
    ) as job:
        wait_for_log_text(directory / "log", "score and write rules: done")
        children = psutil.Process(job.pid).children(recursive=True)
        assert job.wait(100) == 0
    assert len(children) > 1
    assert not [
        child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE
    ]
    assert not (directory / "cache").exists()


def test_rehearsal_builds_class_archive_that_commands_use(directory):
    cache = {"XDG_CACHE_HOME": str(directory / "a cache")}
    run_process("python -m cobought.cli.rehearsal", directory, **cache)
    log = f"--spark-conf spark.driver.defaultJavaOptions=-Xlog:class+load:file={directory}/classes.log"
    run_process(f"cobought mine --input in.parquet --output out {log}", directory, **cache)
    assert "spark.SparkContext source: shared objects" in (directory / "classes.log").read_text()
    assert get_rule_counts(read_mined_tables(directory / "out")[1]) == RULES


def test_launcher_runs_without_file_name_and_does_not_exit_on_success(directory):
    code = f"""
        import sys
        sys.argv = "mine.py --input in.parquet --output out".split()
        exec(open("{ROOT}/jobs/mine.py").read(), {{}})
        print("true")
    """
    assert run_python_script(code, directory) is True


def test_cron_recipe_keeps_configured_master_and_reads_no_later_day(directory):
    page = (ROOT / "docs/clusters.md").read_text()
    recipe = next(block for block in page.split("```") if "yesterday" in block).removeprefix("sh")
    (directory / "conf").mkdir()
    (directory / "jobs").symlink_to(ROOT / "jobs")
    (directory / "conf/nightly.toml").write_text(
        (ROOT / "conf/nightly.toml").read_text().replace("/warehouse", str(directory))
    )
    (directory / "conf/spark-defaults.conf").write_text(
        "spark.master local[1]\nspark.ui.enabled false\nspark.eventLog.enabled true\nspark.eventLog.dir conf\n"
    )
    for day in ("2027-01-30", "2027-01-31", "2027-02-01"):
        (directory / f"sales/day={day}").mkdir(parents=True)
        pq.write_table(
            pa.table({"receipt": [day], "sku": ["a"], "store": [1]}),
            directory / f"sales/day={day}/a.parquet",
        )
    (directory / "nightly.sh").write_text(recipe)
    assert (
        "Read 2 baskets"
        in run_process(
            "bash nightly.sh 2027-01-31", directory, SPARK_CONF_DIR=str(directory / "conf")
        ).stdout
    )
    assert list(directory.glob("conf/*local-*"))


def test_demo_finds_simulated_associations(directory):
    summary = run_process(f"{ROOT}/scripts/demo.sh", directory).stdout
    assert all(
        text in summary
        for text in ("nori sheets", "tonic water", "demo/affinity", "demo/report.html")
    )


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_package_runs_outside_checkout(directory, origin):
    source = directory / "source"
    shutil.copytree(
        ROOT / "lib", source / "lib", ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
    )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    if origin == "wheel":
        run_process("python -m build --wheel --outdir dist source", directory)
        requirement = next(directory.glob("dist/*.whl"))
    else:
        for arguments in (
            "init",
            "add .",
            "-c user.name=test -c user.email=test@localhost commit -m test",
        ):
            run_process(f"git {arguments}", source)
        requirement = f"git+{source.as_uri()}"
    run_process(f"{sys.executable} -m venv env", directory)
    run_process(
        f"env/bin/pip install --quiet --no-cache-dir --no-compile --constraint {ROOT}/conf/constraints.txt {requirement}",
        directory,
    )
    shutil.rmtree(source)
    command = (
        f"{directory}/env/bin/cobought mine --input in.parquet --output out --report report.html"
    )
    run_process(f"env -u PYSPARK_PYTHON -u SPARK_HOME {command}", directory)
    assert get_rule_counts(read_mined_tables(directory / "out")[1]) == RULES
    shutil.rmtree(directory / "env")


def test_sigkill_during_write_keeps_old_run_and_retry_removes_attempt(directory):
    command = "cobought mine --input in.parquet --output out --run k"
    run_process(command, directory)
    before = read_mined_tables(directory / "out")
    with start_process(f"{command} --min-count 1", directory / "log") as job:
        wait_for_log_text(directory / "log", "score and write rules")
        kill_process_tree(job.pid)
    assert read_mined_tables(directory / "out") == before
    assert (directory / "out/_attempts").exists()
    run_process(f"{command} --min-count 1", directory)
    assert get_itemset_counts(read_mined_tables(directory / "out")[0]) == reference.find_itemsets(
        BASKETS
    )
    assert not (directory / "out/_attempts").exists()


def test_hive_metastore_shows_each_run_once_to_another_process(directory):
    session = """
        import json
        from pyspark.sql import SparkSession
        from cobought.cli.main import main
        spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").enableHiveSupport().getOrCreate()
    """
    statuses = run_python_script(
        session
        + """
        spark.read.parquet("in.parquet").write.saveAsTable("baskets")
        spark.sql("create database other_owner")
        spark.range(1).write.saveAsTable("other_owner.rules")
        job = "mine --input-table baskets --output out --output-database".split()
        variants = ["shop --run 8", "shop --run 9", "shop --run 10 --min-count 1", "other_owner --run 11"]
        print(json.dumps([main([*job, *variant.split()]) for variant in variants]))
        """,
        directory,
    )
    assert statuses == [0, 0, 0, 2]
    run_process(
        "cobought mine --input-table baskets --output out --output-database shop --run 10 --retain 2",
        directory,
    )
    query_results = run_python_script(
        session
        + """
        queries = ["select run, count(*) from shop.rules group by 1 order by 1", "select job, run, n_rules from shop.runs order by 2", "select run, count(*) from shop.rules join shop.latest_runs using (run) where job = 'mine' group by 1"]
        print(json.dumps([spark.sql(query).collect() for query in queries]))
        """,
        directory,
    )
    assert query_results == [
        [["10", len(RULES)], ["9", len(RULES)]],
        [["mine", "10", len(RULES)], ["mine", "9", len(RULES)]],
        [["10", len(RULES)]],
    ]
    assert len(list(directory.glob("out/_catalog/shop/rules/mine/*/*"))) == 2


def test_api_runs_every_job_over_spark_connect_and_rejects_parquet_output(directory):
    run_process("cobought mine --input in.parquet --output out", directory)
    *counts, error_message = run_python_script(
        f"""
        import json
        from pyspark.sql import SparkSession
        import cobought
        from support import all_jobs
        settings = {{"spark.connect.grpc.binding.address": "127.0.0.1", "spark.ui.enabled": "false", "spark.default.parallelism": 2}}
        spark = SparkSession.builder.config(map=settings).remote("local[2]").getOrCreate()
        sales, people, long = all_jobs.build_sales(), all_jobs.build_people(), {{"basket_col": "receipt", "item_col": "sku"}}
        mined, fitted = cobought.mine(sales, keep="lift > 0", **long), cobought.predict(people, layout="wide", basket_col="id", target="plan=gold")
        results = [mined, cobought.pairs(sales, **long), cobought.validate(mined, sales), cobought.recommend(mined, sales, top_k=1), cobought.predict(people, rules=fitted, basket_col="id")]
        all_jobs.check_result(cobought.Result([run for result in results for run in result.runs.values()]))
        frames = cobought.mine(spark.read.parquet("{directory}/in.parquet"), engine="mllib").rules, cobought.read(spark, "{directory}/out").rules
        try:
            cobought.publish(mined, "new")
        except cobought.CoboughtError as error:
            print(json.dumps([*(frame.count() for frame in frames), str(error)]))
        """,
        directory,
        PYTHONPATH=f"{ROOT}/tests",
    )
    assert counts == [len(RULES)] * 2
    assert "output_format" in error_message
