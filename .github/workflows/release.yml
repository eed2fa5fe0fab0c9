# Pushing a tag such as v0.1.0 publishes a release. Running this by hand builds the same files and publishes nothing.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      # Not musl, which could not load the CUDA driver. zig links against an older glibc than the runner has,
      # and maturin fails if a binary needs a newer one.
      - if: runner.os == 'Linux'
        run: scripts/build-wheels dist --release --target "$TARGET" --zig --compatibility manylinux_2_28
      - if: runner.os != 'Linux'
        run: scripts/build-wheels dist --release --target "$TARGET"
      - run: scripts/try-wheels dist
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$("target/$TARGET/release/firstfault" --version)" = "firstfault ${GITHUB_REF_NAME#v}"
      - run: .github/package.sh "target/$TARGET/release" "$TARGET" dist
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: ${{ matrix.target }}
          path: dist/*

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          merge-multiple: true
      # By this the Action knows that a workflow which names a commit has named this release.
      - run: echo "$GITHUB_SHA" > COMMIT
      - run: sha256sum COMMIT firstfault* gh-firstfault-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" ./* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
