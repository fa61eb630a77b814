import numpy as np
import pytest

from spamfilterd.features.cache import SIZE_LIMIT, FeatureCache
from spamfilterd.features.extract import featurise
from spamfilterd.message.parse import parse
from spamfilterd.message.record import Message
from tests.support import mail


@pytest.mark.parametrize("limit", [0, SIZE_LIMIT])
@pytest.mark.parametrize("use_headers", [True, False])
def test_it_gives_what_featurise_gives(limit, use_headers):
    messages = [Message(), *(parse(make(number)) for number in range(4) for make in (mail.ham, mail.spam))]
    cache = FeatureCache(True, limit)
    cache.add(messages[:4])
    cache.add(messages[4:8])
    for asked in (messages[:1], messages[5:6], messages[7::-2], messages[6:]):
        found, expected = cache.featurise(asked, use_headers), featurise(asked, use_headers)
        assert np.array_equal(found.buckets, expected.buckets) and np.array_equal(found.sizes, expected.sizes)
        assert found.sources == expected.sources
