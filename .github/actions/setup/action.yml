name: Set up
description: Node, and on Linux what the sandboxes and the window need
inputs:
  node:
    description: The version of Node
    default: "24"
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v6
      with:
        node-version: ${{ inputs.node }}
        cache: npm
    - if: runner.os == 'Linux'
      shell: bash
      # Ubuntu forbids the user namespaces that bubblewrap and Chromium use.
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq bubblewrap xvfb xauth libgtk-3-0t64 libnss3 libasound2t64 libgbm1
        sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
