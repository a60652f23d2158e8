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

      - name: Build both kernels
        run: |
          git diff HEAD^ HEAD >"$RUNNER_TEMP/change.patch"
          merged=$(git rev-parse HEAD)
          make -s defconfig kvm_guest.config
          for option in OVERLAY_FS BPF_SYSCALL BPF_JIT BPF_EVENTS KPROBES \
            DEBUG_INFO_DWARF_TOOLCHAIN_DEFAULT DEBUG_INFO_BTF; do
            scripts/config --enable "$option"
          done
          build() {
            git checkout -q "$2"
            make -s olddefconfig
            make -s -j"$(nproc)" bzImage
            mkdir "$RUNNER_TEMP/$1"
            cp --parents vmlinux arch/x86/boot/bzImage "$RUNNER_TEMP/$1"
            printf 'fs = "ext4"\nkernel = "%s"\n' "$1" >"$RUNNER_TEMP/$1.toml"
          }
          build base "$merged^"
          build candidate "$merged"

      # The job fails on a regression (1), and also where there is no verdict (125).
      - name: Review
        working-directory: ${{ runner.temp }}
        run: |
          mkdir results
          status=0
          seekscope review --base base.toml --candidate candidate.toml --patch change.patch \
            --markdown results/review.md --output results/review.json || status=$?
          [ ! -e results/review.md ] || cat results/review.md >>"$GITHUB_STEP_SUMMARY"
          exit $status

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: seekscope-review
          path: ${{ runner.temp }}/results
