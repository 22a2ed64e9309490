"""How many requests many pools take."""

from collections import Counter

from support.resource import Resource

POOLS = 30


def test_the_pools_of_a_cluster_share_their_reads(engine, sandbox, cloud):
    sandbox.aks.enforce_rate_limits()
    sandbox.set_durations(create=3, update=3, delete=3)
    pools = [Resource(engine, f"pool{number}") for number in range(POOLS)]
    commands = [
        lambda pool: pool.up(cloud.inputs()),
        lambda pool: pool.up(cloud.inputs(labels={"tier": "web"})),
        Resource.refresh,
        Resource.destroy,
    ]

    for command in commands:
        sandbox.clear_log()
        engine.together(*(lambda pool=pool, command=command: command(pool) for pool in pools))

        reads = Counter(request.operation for request in sandbox.requests() if request.method == "GET")
        assert 0 < reads.total() < POOLS, reads
        assert all(request.status < 400 for request in sandbox.requests())
    assert sandbox.groups() == []
