"""Run an experiment for many seeds, and write each seed's expected answers as a CSV row."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import joblib
from tqdm import tqdm

from ensemble_lab.datasets.csv_export import format_csv
from ensemble_lab.exceptions import InputError
from ensemble_lab.experiments.results import Result
from ensemble_lab.utils.formatting import quote_text
from ensemble_lab.utils.parallel import get_configured_n_jobs, run_with_joblib

MAX_SEEDS = 100_000
_SEED_RANGE = re.compile(r"\s*(?P<first>\d{1,10})\s*(?:[-–]\s*(?P<last>\d{1,10})\s*)?")


def parse_seeds(text: str) -> list[int]:
    """Parse seeds and inclusive ranges that are separated by commas, such as "1-200" or "3,5,8-10"."""
    seeds: list[int] = []
    for part in text.split(","):
        seed_range = _parse_seed_range(part)
        if not seed_range:
            raise InputError(f"Seeds must look like 1-200 or 3,5,8, not {quote_text(text)}.")
        if len(seeds) + len(seed_range) > MAX_SEEDS:
            raise InputError(f"An answer key holds at most {MAX_SEEDS:,} seeds, not {quote_text(text)}.")
        seeds += seed_range
    return seeds


def _parse_seed_range(text: str) -> range:
    """Parse "3" or "1-200". The range is empty if `text` is malformed or descending."""
    match = _SEED_RANGE.fullmatch(text)
    if match is None:
        return range(0)
    first = int(match["first"])
    last = int(match["last"] or first)
    return range(first, last + 1)


def create_answer_key(experiment: Callable[..., Result], seeds: list[int], **settings: Any) -> str:
    """Return CSV text with one row per seed and one column per number in the experiment's summary."""
    if "seed" in settings:
        raise InputError(f"Give either seed={settings['seed']} or a range of seeds, not both.")
    tasks = [partial(_compute_row, experiment, seed, settings) for seed in seeds]
    n_jobs = get_configured_n_jobs() or -1
    rows = list(tqdm(run_with_joblib(tasks, n_jobs), total=len(seeds), unit="seed"))
    header = list(dict.fromkeys(key for row in rows for key in row))
    return format_csv(header, (map(row.get, header) for row in rows))


def _compute_row(experiment: Callable[..., Result], seed: int, settings: dict[str, Any]) -> dict[str, Any]:
    with joblib.parallel_config(n_jobs=1):  # the seeds already occupy every worker
        result = experiment(seed=seed, progress=False, **settings)
        return {"seed": seed} | result.flatten_numbers()
