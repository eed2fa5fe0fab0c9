<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="1" skipped="2" tests="5" time="0.071" timestamp="2026-12-25T10:51:20.167816+00:00" hostname="runner"><testcase classname="tests.test_pool" name="test_opens" time="0.001" /><testcase classname="tests.test_pool.TestSizes" name="test_sum[a.b]" time="0.005"><failure message="assert (2 + 2) &lt; 3">self = &lt;test_pool.TestSizes object at 0x7f81bddc6150&gt;, n = 'a.b'

    @pytest.mark.parametrize("n", ["a.b"])
&gt;   def test_sum(self, n): assert 2 + 2 &lt; 3
                           ^^^^^^^^^^^^^^^^
E   assert (2 + 2) &lt; 3

tests/test_pool.py:10: AssertionError</failure></testcase><testcase classname="tests.test_pool" name="test_closes" time="0.000"><error message="failed on teardown with &quot;RuntimeError: CUDA_ERROR_OUT_OF_MEMORY&quot;">@pytest.fixture
    def pool():
        yield
&gt;       create_pool()

tests/test_pool.py:6: 
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ 

&gt;   def create_pool(): raise RuntimeError("CUDA_ERROR_OUT_OF_MEMORY")
                       ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
E   RuntimeError: CUDA_ERROR_OUT_OF_MEMORY

tests/test_pool.py:2: RuntimeError</error></testcase><testcase classname="tests.test_pool" name="test_known" time="0.000"><skipped type="pytest.xfail" message="CUDA_ERROR_OUT_OF_MEMORY on small GPUs" /></testcase><testcase classname="tests.test_pool" name="test_skips" time="0.000"><skipped type="pytest.skip" message="unconditional skip">/src/pool/tests/test_pool.py:14: unconditional skip</skipped></testcase></testsuite></testsuites>