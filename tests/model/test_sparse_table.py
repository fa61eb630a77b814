import numpy as np
import pytest

from spamfilterd.model.sparse_table import SparseTable, rounded_idfs


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
def test_a_sparse_table_reads_and_expands_as_the_full_one(share):
    chance = np.random.default_rng(0)
    table = rounded_idfs(np.where(chance.random(4096) < share, chance.uniform(0.25, 11, 4096), 11))
    table.real = (chance.normal(size=4096) * (chance.random(4096) < share)).astype(np.float16)
    sparse, buckets = SparseTable(SparseTable.of(table).arrays()), chance.permutation(4096).astype(np.uint32)
    assert (sparse.take(buckets) == table[buckets]).all() and (sparse.expanded() == table).all()
    assert len(sparse.arrays()["weights"]) <= 1 + 2.5 * share * 4096
