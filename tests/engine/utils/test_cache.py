"""Eviction and size accounting in `LRUCache`."""

import numpy as np

from ensemble_lab.experiments.compare import CompareRun
from ensemble_lab.experiments.config import create_experiment_config
from ensemble_lab.parameter_parsing import create_settings
from ensemble_lab.utils.cache import LRUCache

BYTES_PER_TREE_NODE = 64


def create_cached_run(cache, **settings):
    config = create_experiment_config(create_settings(settings))
    return CompareRun.from_cache(cache, config)


def test_least_recently_used_items_are_evicted_until_the_rest_fit():
    cache = LRUCache(max_bytes=250)
    for key in "abc":
        cache.put_item(key, np.zeros(100, dtype=np.uint8))
    cache.get_item("a")
    cache.evict_excess()
    assert [key for key in "abc" if cache.get_item(key) is not None] == ["a", "c"]
    cache.put_item("too big", np.zeros(251, dtype=np.uint8))
    cache.evict_excess()
    assert cache.nbytes == 0


def test_size_includes_growth_after_insertion():
    cache = LRUCache()
    run = create_cached_run(cache, n=2000)
    initial_bytes = cache.nbytes
    cache.max_bytes = initial_bytes
    list(run.fit_incrementally(20))
    node_count = sum(tree.n_nodes for ensemble in run.ensembles.values() for tree in ensemble.members)
    assert cache.nbytes - initial_bytes > BYTES_PER_TREE_NODE * node_count
    cache.evict_excess()
    assert cache.nbytes <= initial_bytes


def test_shared_dependency_is_counted_once_while_any_item_refers_to_it():
    cache = LRUCache()
    tree_run = create_cached_run(cache, n=5000, models="tree")
    create_cached_run(cache, n=5000, models="forest")
    data = tree_run.data
    total_bytes = cache.nbytes
    assert total_bytes - data.nbytes < 2.5 * (data.train.X.nbytes + data.test.X.nbytes)
    cache.discard(tree_run.config.data)
    assert cache.nbytes == total_bytes
