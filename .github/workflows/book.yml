name: Book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: sudo apt-get update -qq && sudo apt-get install -qq --no-install-recommends openbox
      - run: .ci/run
      - run: make site
        env:
          VKSTEPS_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site/build

  # A reader's first hour on each system: pip, `vksteps setup`, then every chapter and command.
  reader:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, ubuntu-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - run: python -m pip install .
      - run: vksteps setup
      - name: Register the driver and the layer, as the loader ignores an administrator's variables
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $library = "$env:LOCALAPPDATA\vksteps\conda\Library"
          $key = "HKLM\SOFTWARE\Khronos\Vulkan"
          reg add "$key\Drivers" /v "$library\share\vulkan\icd.d\lvp_icd.x86_64.json" /t REG_DWORD /d 0 /f
          reg add "$key\ExplicitLayers" /v "$library\bin\VkLayer_khronos_validation.json" /t REG_DWORD /d 0 /f
      - name: Choose lavapipe, as a virtual Mac's graphics are not a real one's
        if: runner.os == 'macOS'
        run: echo "VK_LOADER_DRIVERS_SELECT=lvp*" >> "$GITHUB_ENV"
      - run: python tests/walkthrough.py

  # The oldest Python, with the tested versions and the system's own Vulkan packages.
  own-sdk:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: |
          sudo apt-get update -qq
          sudo apt-get install -qq libvulkan1 mesa-vulkan-drivers vulkan-validationlayers glslc
      - run: python -m pip install -r requirements.txt
      - run: python tests/walkthrough.py --only 03 06 10

  # Needs "GitHub Actions" as the source in the repository's Settings > Pages.
  publish:
    if: github.ref == 'refs/heads/main'
    needs: test
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
