name: Set up
description: Node, and what the sandboxes, the window and the tests need of each system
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
        sudo apt-get install -y -qq bubblewrap openssh-server xvfb xauth libgtk-3-0t64 libnss3 libasound2t64 libgbm1
        sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    - if: runner.os == 'Windows'
      shell: bash
      # The tests compare the bytes and links that git checks out. Tests have homes of their own, so it has to be --system.
      run: |
        git config --system core.autocrlf false
        git config --system core.symlinks true
