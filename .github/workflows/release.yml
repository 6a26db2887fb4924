name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest supported runners, so that the binaries need no new C library.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal
          cargo +stable build --locked --release --bin planwatch
          test "$(target/release/planwatch --version)" = "planwatch ${GITHUB_REF_NAME#v}"
      - name: Pack
        env:
          NAME: planwatch-${{ github.ref_name }}-${{ matrix.target }}
        run: |
          mkdir -p "$NAME/completions"
          cp target/release/planwatch README.md CHANGELOG.md LICENSE "$NAME"
          for shell in bash fish zsh; do
            "$NAME/planwatch" completions "$shell" >"$NAME/completions/planwatch.$shell"
          done
          "$NAME/planwatch" completions man >"$NAME/planwatch.1"
          "$NAME/planwatch" completions schema >"$NAME/planwatch.schema.json"
          tar -czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: "*.tar.gz"

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz SHA256SUMS
