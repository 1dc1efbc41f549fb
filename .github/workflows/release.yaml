name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    name: make dist on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      matrix:
        # The Linux binaries need the glibc of these, which is 2.35, or a later one.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Check that a registry is set
        env:
          REGISTRY: ${{ vars.REGISTRY }}
        run: test -n "$REGISTRY"
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - run: make dist
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.os }}
          path: target/dist

  publish:
    environment: release
    name: make publish
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write # to create the release
      packages: write # to push the image and the chart
    env:
      GH_TOKEN: ${{ github.token }}
      HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: target/dist
          merge-multiple: true
      # hack/tools.sh gets its programs with this.
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      # crane and Helm both read Docker's credentials.
      - name: Log in
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          USERNAME: ${{ vars.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
      - run: make publish DOWNLOADS="$HOMEPAGE/releases/download/$GITHUB_REF_NAME"
        env:
          REGISTRY: ${{ vars.REGISTRY }}
      - name: Create the release
        run: gh release create "$GITHUB_REF_NAME" --generate-notes target/dist/{laycan*,install.yaml,SHA256SUMS}
