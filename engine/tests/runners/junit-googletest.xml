<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="9" failures="5" disabled="1" errors="0" time="0.001" timestamp="2026-12-25T10:50:47.885" name="AllTests">
  <testsuite name="Pool" tests="5" failures="2" disabled="1" skipped="1" errors="0" time="0.001" timestamp="2026-12-25T10:50:47.885">
    <testcase name="Opens" file="t.cc" line="5" status="run" result="completed" time="0." timestamp="2026-12-25T10:50:47.885" classname="Pool" />
    <testcase name="Sizes" file="t.cc" line="6" status="run" result="completed" time="0." timestamp="2026-12-25T10:50:47.885" classname="Pool">
      <failure message="t.cc:6&#x0A;Expected equality of these values:&#x0A;  2 + 2&#x0A;    Which is: 4&#x0A;  5&#x0A;sizes differ&#x0A;" type=""><![CDATA[t.cc:6
Expected equality of these values:
  2 + 2
    Which is: 4
  5
sizes differ
]]></failure>
    </testcase>
    <testcase name="Skips" file="t.cc" line="7" status="run" result="skipped" time="0." timestamp="2026-12-25T10:50:47.885" classname="Pool">
      <skipped message="t.cc:7&#x0A;needs 2 GPUs&#x0A;"><![CDATA[t.cc:7
needs 2 GPUs
]]></skipped>
    </testcase>
    <testcase name="DISABLED_Old" file="t.cc" line="8" status="notrun" result="suppressed" time="0." timestamp="1970-01-01T00:00:00.000" classname="Pool" />
    <testcase name="Throws" file="t.cc" line="9" status="run" result="completed" time="0.001" timestamp="2026-12-25T10:50:47.885" classname="Pool">
      <failure message="unknown file&#x0A;C++ exception with description &quot;bad handle&quot; thrown in the test body.&#x0A;" type=""><![CDATA[unknown file
C++ exception with description "bad handle" thrown in the test body.
]]></failure>
    </testcase>
  </testsuite>
  <testsuite name="rc/test_mem" tests="4" failures="3" disabled="0" skipped="0" errors="0" time="0." timestamp="2026-12-25T10:50:47.886">
    <testcase name="alloc/0" value_param="&quot;host&quot;" file="t.cc" line="11" status="run" result="completed" time="0." timestamp="2026-12-25T10:50:47.886" classname="rc/test_mem" />
    <testcase name="alloc/1" value_param="&quot;cuda&quot;" file="t.cc" line="11" status="run" result="completed" time="0." timestamp="2026-12-25T10:50:47.886" classname="rc/test_mem">
      <failure message="t.cc:11&#x0A;Expected equality of these values:&#x0A;  s&#x0A;    Which is: &quot;CUDA_ERROR_OUT_OF_MEMORY&quot;&#x0A;  &quot;CUDA_SUCCESS&quot;&#x0A;" type=""><![CDATA[t.cc:11
Expected equality of these values:
  s
    Which is: "CUDA_ERROR_OUT_OF_MEMORY"
  "CUDA_SUCCESS"
]]></failure>
    </testcase>
    <testcase name="alloc/2" value_param="&quot;managed&quot;" file="t.cc" line="11" status="run" result="completed" time="0." timestamp="2026-12-25T10:50:47.886" classname="rc/test_mem">
      <failure message="t.cc:11&#x0A;Expected equality of these values:&#x0A;  s&#x0A;    Which is: &quot;CUDA_ERROR_OUT_OF_MEMORY&quot;&#x0A;  &quot;CUDA_SUCCESS&quot;&#x0A;" type=""><![CDATA[t.cc:11
Expected equality of these values:
  s
    Which is: "CUDA_ERROR_OUT_OF_MEMORY"
  "CUDA_SUCCESS"
]]></failure>
    </testcase>
    <testcase name="alloc/3" value_param="&quot;pinned&quot;" file="t.cc" line="11" status="run" result="completed" time="0." timestamp="2026-12-25T10:50:47.886" classname="rc/test_mem">
      <failure message="t.cc:11&#x0A;Expected equality of these values:&#x0A;  s&#x0A;    Which is: &quot;CUDA_ERROR_OUT_OF_MEMORY&quot;&#x0A;  &quot;CUDA_SUCCESS&quot;&#x0A;" type=""><![CDATA[t.cc:11
Expected equality of these values:
  s
    Which is: "CUDA_ERROR_OUT_OF_MEMORY"
  "CUDA_SUCCESS"
]]></failure>
    </testcase>
  </testsuite>
</testsuites>
