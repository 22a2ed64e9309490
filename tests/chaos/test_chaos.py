"""A short run of `make chaos`."""

from chaos.campaign import play_all
from chaos.script import write_script

SEEDS = range(25)


def test_lifecycles_under_faults_break_no_invariant():
    verdicts = list(play_all((write_script(seed, "grpc") for seed in SEEDS), jobs=len(SEEDS)))

    assert not [str(verdict) for verdict in verdicts if verdict.violation]
    assert sum(verdict.diary.counts["lost_answer"] for verdict in verdicts)


def test_a_seed_always_gives_the_same_script():
    assert write_script(7, "grpc") == write_script(7, "grpc")
    assert write_script(7, "grpc").steps != write_script(11, "grpc").steps
