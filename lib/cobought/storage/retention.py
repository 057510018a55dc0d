"""Drop the oldest runs of a new run's series. A run whose series is uncertain is never dropped."""

from collections.abc import Iterator

from cobought._messages import OPTION, format_list
from cobought.exceptions import CoboughtError
from cobought.storage.keys import has_same_prefix, sort_keys
from cobought.storage.metadata import RunMetadata
from cobought.storage.series import MatchCriterion, get_series, select_series
from cobought.storage.store import KeyInUseError, RunStore, is_same_series

_MAX_LISTED_AMBIGUOUS_KEYS = 5


def apply_retention(store: RunStore, new_metadata: RunMetadata, retain: int) -> list[str]:
    """Keep a new run and the `retain` greatest keys of its series, and drop the rest of the series.

    Parameters
    ----------
    store : RunStore
        The store in which the new run has been committed.
    new_metadata : RunMetadata
        The new run's metadata.
    retain : int
        The number of committed runs to keep. It is at least 1.

    Returns
    -------
    list of str
        Sentences for the summary, with option placeholders. They name the runs that were dropped,
        that could not be dropped, and that were kept because their series is uncertain.
    """
    job_name = new_metadata.job
    new_key = str(new_metadata.run)
    series_keys = []
    ambiguous_keys = []
    for key in sort_keys(store.list_keys(job_name)):
        if is_same_series(store, job_name, key, new_key, new_metadata.source_id):
            series_keys.append(key)
        elif has_same_prefix(key, new_key):
            ambiguous_keys.append(key)

    messages: list[str] = []
    if len(series_keys) >= retain:
        expired_keys = _list_expired_keys(store, job_name, new_key, series_keys, retain)
        messages += _drop_runs(store, job_name, expired_keys, series_keys, retain)
    if ambiguous_keys:
        listed_keys = format_list(ambiguous_keys, _MAX_LISTED_AMBIGUOUS_KEYS)
        messages.append(
            f"{OPTION.retain(retain)} kept the {job_name} runs {listed_keys}: they may be of "
            f"another series than {new_key}. Keys that differ only in a date are always one series."
        )
    return messages


def _list_expired_keys(
    store: RunStore, job_name: str, new_key: str, committed_keys: list[str], retain: int
) -> list[str]:
    """Return the committed and unfinished keys of the series that precede the retained ones."""
    candidate_keys = set(committed_keys)
    # An unfinished attempt has no metadata, and so no source id. Only its key shows its series.
    if get_series(new_key).criterion is MatchCriterion.KEY:
        candidate_keys.update(store.list_unfinished_keys(job_name))
    ascending_keys = select_series(new_key, candidate_keys)
    first_retained_index = ascending_keys.index(committed_keys[-retain])
    return [key for key in ascending_keys[:first_retained_index] if key != new_key]


def _drop_runs(
    store: RunStore, job_name: str, expired_keys: list[str], committed_keys: list[str], retain: int
) -> Iterator[str]:
    """Drop `expired_keys`, and yield a sentence for each refusal and one for the dropped runs."""
    dropped_keys = []
    for key in expired_keys:
        try:
            store.drop(job_name, key)
        except (CoboughtError, KeyInUseError) as error:
            yield f"Run {key} was not dropped: {error.template}"
        else:
            if key in committed_keys:
                dropped_keys.append(key)
    if dropped_keys:
        yield f"{OPTION.retain(retain)} dropped the {job_name} runs {format_list(dropped_keys)}."
