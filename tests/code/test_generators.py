"""Generated inputs keep to their constraints when drawn, mutated and shrunk."""

from random import Random

from hypothesis import given
from hypothesis import strategies as st

from gate.code.differential import Generator, shrink

generators = st.builds(
    lambda low, width, least, more, **flags: Generator(
        min=low, max=low + width + least, min_length=least, max_length=least + more, **flags
    ),
    st.integers(-20, 20),
    st.integers(0, 9),
    st.integers(0, 4),
    st.integers(1, 5),
    type=st.sampled_from(["integer", "array", "string", "graph"]),
    sorted=st.booleans(),
    unique=st.booleans(),
    weighted=st.booleans(),
)


def require_legal(generator, value):
    numbers = {"integer": [value], "array": value}.get(generator.type, [])
    if generator.type == "graph":
        nodes, edges = value
        numbers = [weight for edge in edges for weight in edge[2:]]
        assert len({(a, b) for a, b, *_ in edges if 0 <= a < b < nodes}) == len(edges)
        groups = list(range(nodes))
        for a, b, *_ in edges:
            groups = [groups[a] if group == groups[b] else group for group in groups]
        assert len(set(groups)) == 1
    if generator.type != "integer":
        size = value[0] if generator.type == "graph" else len(value)
        assert generator.min_length <= size <= generator.max_length
    if generator.type == "array":
        assert not generator.sorted or value == sorted(value)
    if generator.type in ("array", "string"):
        assert not generator.unique or len(set(value)) == len(value)
    assert all(generator.min <= number <= generator.max for number in numbers)


@given(generators, st.integers(0, 999))
def test_every_value_is_legal_and_repeatable(generator, seed):
    value = generator.draw(Random(seed))
    assert value == generator.draw(Random(seed))
    for each in (value, *generator.mutants(value), *generator.simpler(value)):
        require_legal(generator, each)


@given(st.lists(st.integers(-100, 100), max_size=18), st.integers(50, 100))
def test_shrinking_finds_the_smallest_cause(others, culprit):
    found = shrink([Generator(type="array")], ([*others, culprit],), lambda v: max(v[0]) >= 50)
    assert found == ([50],)
