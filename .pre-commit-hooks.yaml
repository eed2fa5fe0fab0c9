- id: firstfault-hygiene
  name: CUDA memory pool hygiene
  description: Finds tests that leak CUDA memory pools or address space. Builds firstfault on first use.
  entry: firstfault hygiene
  language: rust
  types: [python]
  files: (^|/)(tests?/|test_[^/]*\.py$|[^/]*_test\.py$|conftest\.py$)
  require_serial: true

- id: firstfault-hygiene-system
  name: CUDA memory pool hygiene
  description: The same, with the firstfault that is already installed.
  entry: firstfault hygiene
  language: system
  types: [python]
  files: (^|/)(tests?/|test_[^/]*\.py$|[^/]*_test\.py$|conftest\.py$)
  require_serial: true
