"""Fit the baselines from pyspark.ml, logistic regression and CART, over a hyperparameter grid."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from cobought._execution.capabilities import get_capabilities
from cobought.stats.losses import shrink_to_base_rate

if TYPE_CHECKING:
    from pyspark.ml import Estimator, Transformer

LOGISTIC_GRID: tuple[dict[str, Any], ...] = (
    {"regParam": 0.0001, "elasticNetParam": 0.0},
    {"regParam": 0.003, "elasticNetParam": 0.0},
    {"regParam": 0.03, "elasticNetParam": 0.0},
    {"regParam": 0.003, "elasticNetParam": 1.0},
)
TREE_GRID: tuple[dict[str, Any], ...] = (
    {"maxDepth": 2, "minInstancesPerNode": 20},
    {"maxDepth": 4, "minInstancesPerNode": 20},
    {"maxDepth": 7, "minInstancesPerNode": 20},
    {"maxDepth": 10, "minInstancesPerNode": 10},
    {"maxDepth": 14, "minInstancesPerNode": 20},
    {"maxDepth": 14, "minInstancesPerNode": 60},
)
LOGISTIC_TOLERANCE = 1e-5
TREE_MAX_BINS = 128
CONCURRENT_FIT_COUNT = 3  # a fit is many short Spark jobs, and leaves the cores idle between them


class FittedModel(NamedTuple):
    """A model with one setting of its hyperparameters.

    Attributes
    ----------
    name : str
        The type of model, as in the column `model` of the table `evaluations`.
    settings : str
        Its hyperparameters, as in the column `settings`.
    probability : Column
        The expression for a row's probability of the positive class.
    transformer : pyspark.ml.Transformer or None
        Adds the columns that `probability` reads, if the rows do not have them.
    """

    name: str
    settings: str
    probability: Column
    transformer: "Transformer | None" = None

    def add_probability_column(self, rows: DataFrame, column_name: str) -> DataFrame:
        """Return `rows` with this model's probability as the column `column_name`."""
        if self.transformer is not None:
            rows = self.transformer.transform(rows)
        rows = rows.withColumn(column_name, self.probability)
        # The next model's transformer adds columns with these same names.
        return rows.drop("rawPrediction", "probability", "prediction")


def fit_baselines(training: DataFrame, base_rate: float) -> list[FittedModel]:
    """Fit a model for each setting in `LOGISTIC_GRID` and `TREE_GRID`.

    Parameters
    ----------
    training : DataFrame
        The training rows, with the columns `label` and `features`.
    base_rate : float
        The fraction of those rows that are positive.

    Returns
    -------
    list of FittedModel
        The models named "logistic", followed by those named "cart".
    """
    from pyspark.ml.classification import DecisionTreeClassifier, LogisticRegression
    from pyspark.ml.functions import vector_to_array

    logistic_probability = vector_to_array(F.col("probability"))[1]
    # A leaf gets the m-estimate, as a rule does. Otherwise one error in a pure leaf would dominate
    # the tree's log loss.
    leaf_class_counts = vector_to_array(F.col("rawPrediction"))
    negative_count = leaf_class_counts[0]
    positive_count = leaf_class_counts[1]
    leaf_size = negative_count + positive_count
    tree_probability = shrink_to_base_rate(positive_count, leaf_size, base_rate)

    models = []
    estimators: list[Estimator[Any]] = []
    for parameters in LOGISTIC_GRID:
        models.append(FittedModel("logistic", _format_settings(parameters), logistic_probability))
        estimators.append(LogisticRegression(**parameters, tol=LOGISTIC_TOLERANCE))
    for parameters in TREE_GRID:
        models.append(FittedModel("cart", _format_settings(parameters), tree_probability))
        estimators.append(DecisionTreeClassifier(**parameters, maxBins=TREE_MAX_BINS, seed=0))

    transformers = _fit_estimators(estimators, training)
    return [
        model._replace(transformer=transformer)
        for model, transformer in zip(models, transformers, strict=True)
    ]


def _format_settings(parameters: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in parameters.items())


def _fit_estimators(estimators: "list[Estimator[Any]]", training: DataFrame) -> "list[Transformer]":
    if not get_capabilities(training.sparkSession).has_spark_context:
        # Over Spark Connect, pyspark.ml finds its session only in the caller's thread.
        return [estimator.fit(training) for estimator in estimators]
    with ThreadPoolExecutor(CONCURRENT_FIT_COUNT) as pool:
        return list(pool.map(lambda estimator: estimator.fit(training), estimators))
