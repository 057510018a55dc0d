"""Small inputs and a command line for each kind of job, to run against any store."""

import numpy as np
import pandas as pd

LONG_LAYOUT_FLAGS = "--basket-col receipt --item-col sku"
RULE_COUNT = 4  # a with b, and c with d, both ways


def build_sales():
    lines = [
        (receipt, receipt % 60, receipt % 2, sku)
        for receipt in range(240)
        for sku in ("ab", "cd", "e", "f")[receipt // 60]
    ]
    return pd.DataFrame(lines, columns=["receipt", "customer", "half", "sku"])


def build_people():
    age = np.arange(600) % 50 + 20
    return pd.DataFrame(
        {"id": range(600), "age": age, "plan": np.where(age >= 45, "gold", "basic")}
    )


def list_commands(input_directory, rules_location, output_flags):
    """`output_flags` must publish to `rules_location`."""
    input_flags = f"--input {input_directory}/sales.parquet"
    return [
        f"pairs {input_flags} {LONG_LAYOUT_FLAGS} {output_flags} --run 1",
        f"mine {input_flags} {LONG_LAYOUT_FLAGS} {output_flags} --run 1",
        f"validate --rules {rules_location} {input_flags} {output_flags} --run 1",
        f"recommend --rules {rules_location} {input_flags} --top-k 1 {output_flags} --run 1",
        f"predict --input {input_directory}/people.csv --layout wide --basket-col id --target plan=gold {output_flags} --run 1",
        f"predict --rules {rules_location} --input {input_directory}/people.csv --basket-col id {output_flags} --run 1",
    ]


def check_result(result):
    counts = {
        name: getattr(result, name).count()
        for name in ("rules", "pairs", "related", "recommendations")
    }
    assert counts == {"rules": RULE_COUNT, "pairs": 2, "related": 4, "recommendations": 240}
    assert result.validations.where("confirmed").count() == RULE_COUNT
    assert 270 <= result.predictions.where("prediction").count() <= 330
