import numpy as np

from rejbench import _C


def vector_exp(values):
    values = np.ascontiguousarray(values, np.float32)
    result = np.empty_like(values)
    _C.exp(values.ctypes.data, result.ctypes.data, len(values))
    return result


def test_within_four_ulp_over_the_whole_range(instruction_set):
    # Every 251st float up to 110 either way, and a fine even grid, which is denser at the ends.
    sizes = np.arange(0, np.float32(110).view(np.uint32), 251, dtype=np.uint32).view(np.float32)
    values = np.concatenate([sizes, -sizes, np.linspace(-110, 110, 2**22, dtype=np.float32)])
    exact, actual = np.exp(values.astype(np.float64)), vector_exp(values)
    fits = exact < np.finfo(np.float32).max
    ulps = np.abs(actual[fits] - exact[fits]) / np.spacing(exact[fits].astype(np.float32))
    assert ulps.max() <= 4
    assert np.isposinf(actual[~fits]).all()


def test_special_values(instruction_set):
    actual = vector_exp([0, -np.inf, np.inf, np.nan, -3e38, 3e38])
    np.testing.assert_array_equal(actual, [1, 0, np.inf, np.nan, 0, np.inf])
