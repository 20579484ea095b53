name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        node: [24]
        include:
          # Too old for the engine, which then runs on the Node inside Electron.
          - { os: ubuntu-latest, node: 20 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/setup
        with:
          node: ${{ matrix.node }}
      # The steps of `npm test`, apart, so that one failure does not hide the rest. A test that needs what a system lacks
      # is skipped there: see test/support/needs.ts.
      - id: setup
        run: npm run setup
      - name: Lint, types and unused code
        shell: bash
        run: npm run lint && npm run typecheck && npm run knip
      - if: ${{ !cancelled() && steps.setup.outcome == 'success' }}
        run: npm run test:unit
      - if: ${{ !cancelled() && steps.setup.outcome == 'success' }}
        run: npm run test:e2e
      # Only root can set up the sshd that these use.
      - if: ${{ !cancelled() && steps.setup.outcome == 'success' && runner.os == 'Linux' }}
        name: Other machines, through a real sshd
        run: sudo env "PATH=$PATH" npm run test:unit -- test/machines/machines.test.ts
      - if: failure()
        uses: actions/upload-artifact@v5
        with:
          name: test-results-${{ matrix.os }}-node-${{ matrix.node }}
          path: out/test-results
          if-no-files-found: ignore
