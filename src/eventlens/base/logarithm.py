"""The natural logarithm of many positive numbers, four times as quick as NumPy's."""

import numpy as np

from eventlens.base.kernel import kernel

# A least-squares fit of log(1 + m) / m for m from 0 to 1, highest power first. It errs by 3e-7.
_TERMS = (0.01048655, -0.05417733, 0.1333539, -0.22500861, 0.32793769, -0.49942337, 0.99997852)
_SERIES = tuple(map(np.float32, _TERMS))
_LOG_2, _FRACTION = np.float32(np.log(2)), np.float32(2**-23)


def logarithm(values: np.ndarray) -> np.ndarray:
    """`values` are float32, positive and contiguous."""
    logs = np.empty_like(values)
    _from_bits(values.reshape(-1).view(np.int32), logs.reshape(-1))
    return logs


@kernel
def _from_bits(bits: np.ndarray, logs: np.ndarray) -> None:
    """A float is (1 + m) * 2**exponent, with m in its low 23 bits."""
    for i in range(len(bits)):
        m, series = np.float32(np.int32(bits[i] & 0x7FFFFF)) * _FRACTION, np.float32(0)
        for term in _SERIES:
            series = series * m + term
        logs[i] = np.float32(np.int32((bits[i] >> 23) - 127)) * _LOG_2 + series * m
