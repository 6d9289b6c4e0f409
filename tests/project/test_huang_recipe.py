"""What the three-seed study runs, and when. A stand-in for sumtk records the commands, since 18 runs would be slow."""

import os
import subprocess
from itertools import accumulate, product

import places

RECIPE = places.ROOT / "recipes/huang/run.sh"
STAND_IN = """#!/usr/bin/env bash
echo "$OMP_NUM_THREADS $*" >>calls
case $1 in
preprocess) mkdir -p "$WORK" ;;
train)
    echo 1 >>training
    mkdir -p "$4"
    echo -1 >>training
    [[ $4 != *"$FAILING" ]] || { echo "the disk is full" >&2; exit 1; } ;;
esac
"""
SYSTEMS = list(product(("s2s", "intra_s2s", "cross_s2s"), ("no-bottleneck", "bottleneck")))


def study(folder, failing):
    (folder / "calls").write_text("")
    environment = {"PATH": f"{folder}:{os.environ['PATH']}", "WORK": "my work", "FAILING": failing}
    done = subprocess.run([RECIPE, "small_long", ".", "."], cwd=folder, env=environment, capture_output=True, text=True)
    calls = (folder / "calls").read_text().splitlines()
    assert all(call.startswith("1 ") for call in calls)
    return done, lambda command: [call for call in calls if call.split()[1] == command]


def test_six_systems_with_three_seeds_go_on_after_a_failure(tmp_path):
    (tmp_path / "sumtk").write_text(STAND_IN)
    (tmp_path / "sumtk").chmod(0o755)
    for name in ("train.src", "valid.src", "test.src", "test.tgt", *(f"test.tgt.{number}" for number in range(4))):
        (tmp_path / name).touch()

    done, calls = study(tmp_path, failing="-intra_s2s-bottleneck-seed2")
    assert done.returncode != 0 and "the disk is full" in done.stderr and not calls("score")
    wanted = [f"{arch} --{bottleneck} --seed {seed}" for (arch, bottleneck), seed in product(SYSTEMS, "123")]
    assert sorted(call.split("--arch ")[1] for call in calls("train")) == sorted(wanted)
    assert all("--resume" in call for call in calls("train")) and len(calls("generate")) == 17 * 4
    assert max(accumulate(map(int, (tmp_path / "training").read_text().split()))) <= 2

    done, calls = study(tmp_path, failing="none")
    assert done.returncode == 0, done.stderr
    assert len(calls("generate")) == 4 and not calls("preprocess")
    for call in (calls("score")[0], *calls("report")):
        assert "--group-seeds" in call and call.count("--hyp") == 18
        for (arch, bottleneck), seed in product(SYSTEMS, "123"):
            name = f"{arch} + VIB" if bottleneck == "bottleneck" else arch
            beam = 12 if call in calls("report") else 1
            assert f"-2-{arch}-{bottleneck}-seed{seed}/test-beam{beam}.hyp --name {name} --" in call
    assert len(calls("report")) == 1
