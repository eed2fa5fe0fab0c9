"""A passing test that runs a failing session."""


def test_reports_a_failure(pytester):
    pytester.makepyfile("def test_a(): raise MemoryError('CUDA out of memory')")
    pytester.runpytest("-p", "no:pretty").assert_outcomes(failed=1)
