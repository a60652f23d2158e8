# Reviews each pull request to a Linux tree that touches ext4. Copy it to .github/workflows/, and
# set the repository variable SEEKSCOPE_SOURCE to what pip should install: a wheel or a git URL.
name: seekscope
on:
  pull_request:
    paths: ["fs/ext4/**"]
permissions:
  contents: read
jobs:
  review:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      # The merge of the pull request, and its first parent: the branch that it goes into.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false

      - name: Install the tools
        env:
          SOURCE: ${{ vars.SEEKSCOPE_SOURCE }}
        run: |
          sudo apt-get update
          sudo apt-get install -y bc bison bpftrace busybox-static dwarves flex kmod libelf-dev \
            libssl-dev qemu-system-x86
          pipx install "$SOURCE"
          # Otherwise only root and the group kvm may use it, and every guest is emulated.
          echo 'KERNEL=="kvm", MODE="0666"' | sudo tee /etc/udev/rules.d/99-kvm.rules
          sudo udevadm control --reload
          sudo udevadm trigger --settle --name-match=kvm

      # The job fails on a regression (1), and also where there is no verdict (125).
      - name: Review
        working-directory: ${{ runner.temp }}
        run: |
          mkdir results
          status=0
          seekscope review --tree "$GITHUB_WORKSPACE" --git HEAD^..HEAD \
            --markdown results/review.md --output results/review.json || status=$?
          [ ! -e results/review.md ] || cat results/review.md >>"$GITHUB_STEP_SUMMARY"
          exit $status

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: seekscope-review
          path: ${{ runner.temp }}/results
