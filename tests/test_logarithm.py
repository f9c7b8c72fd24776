import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from eventlens.base.logarithm import logarithm


@given(st.lists(st.floats(2.0**-100, 2.0**100, width=32), max_size=50))
def test_it_agrees_with_numpy(values):
    values = np.array(values, np.float32)
    assert np.allclose(logarithm(values), np.log(values), rtol=1e-6, atol=1e-6)
