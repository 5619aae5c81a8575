import numpy as np
import pytest

from lineal.study.options import Options
from lineal.study.splits import hold_out, make_folds
from lineal.tables.columns.dataset import Dataset
from lineal.tables.table import Table

Y = np.repeat([0, 1, 2], [150, 49, 1])
TIMES = np.random.default_rng(0).integers(0, 40, 200)


def splits(**parts):
    data, options = Dataset(Table(), Y, np.arange(200), 3, **parts), Options()
    return [hold_out(data, options), *make_folds(data, options)]


def test_classes_keep_their_shares_and_a_lone_row_trains():
    (train, test), *folds = splits()
    assert np.bincount(Y[test]).tolist() == [30, 10]
    assert sorted([*train, *test]) == list(range(200))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(200))
    assert all(np.sum(Y[test] == 0) == 30 for _, test in folds)


def test_no_group_is_on_both_sides():
    for train, test in splits(groups=TIMES):
        assert len(test)
        assert not set(TIMES[train]) & set(TIMES[test])


def test_training_rows_are_strictly_earlier():
    for train, test in splits(times=TIMES.astype(float)):
        assert TIMES[train].max() < TIMES[test].min()


@pytest.mark.parametrize("part", ["times", "groups"])
def test_one_time_or_group_cannot_be_split(part):
    with pytest.raises(ValueError, match="Holding out"):
        splits(**{part: np.zeros(200, int)})
