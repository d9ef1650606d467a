"""tallybn compare --alpha --beta, against the formula over every outcome in 120-digit decimals."""

import json
from decimal import Decimal, localcontext

import pytest
from networks import joint, random_model

STATES = {name: ["x", "y", "z"][: 2 + n % 2] for n, name in enumerate("abcd")}


def formula(first, second, alpha, beta):
    """A limit is taken from 1e-30 away."""
    chances = [{str(sorted(c.items())): Decimal(p) for c, p in joint(m)} for m in (first, second)]
    with localcontext() as context:
        context.prec = 120
        a, b = Decimal(alpha) + Decimal("1e-30"), Decimal(beta) + Decimal("2e-30")
        logs = [[side[key].ln() for key in side] for side in chances]
        logs = [dict(zip(side, values)) for side, values in zip(chances, logs)]

        def total(s, t):
            """A power of 0 leaves a side out."""
            sides = [(power, side) for power, side in zip((s, t), logs) if power]
            keys = set.intersection(
                *({k for k, v in side.items() if v.is_finite()} for _, side in sides)
            )
            return sum(sum(power * side[key] for power, side in sides).exp() for key in keys).ln()

        own = total(a + b, 0) / (b * (a + b)) + total(0, a + b) / (a * (a + b))
        return float(own - total(a, b) / (a * b))


@pytest.fixture
def compare(tallybn, write):
    def run(first, second, alpha, beta):
        files = write("a.json", json.dumps(first)), write("b.json", json.dumps(second))
        return tallybn.json("compare", *files, "--alpha", alpha, "--beta", beta)

    return run


def test_the_worked_values(tallybn, shared):
    files = shared / "cases/diamond-q.bif", shared / "cases/diamond-p.bif"
    worked = {
        (1, 0): 0.3599477089,
        (0, 1): 0.2475691117,
        (0.5, 0.5): 0.2966077167,
        (1, 0.5): 0.2274427346,
        (0.5, 1): 0.1876191479,
        (1, 1): 0.1422032487,
        (2, -1): 0.4858617990,
    }
    for (alpha, beta), value in worked.items():
        report = tallybn.json("compare", *files, "--alpha", alpha, "--beta", beta)
        assert report["divergence"] == pytest.approx(value, abs=1e-10)
    assert "divergence 0.485861799\n" in tallybn("compare", *files, "--alpha", 2).stdout


def test_every_limit_and_its_neighbourhood(compare):
    first = random_model(STATES, 1)
    second = random_model({name: STATES[name][::-1] for name in "dbca"}, 2)
    powers = [(0.7, 1.3), (-0.5, 2), (-1, -2), (40, 3), (0, 0), (4e-4, 5e-4), (6e-4, 6e-4)]
    for near in 0, 1e-13, -1e-7, 9e-4, 1.1e-3:
        powers += [(2, near), (near, 0.5), (1.5, near - 1.5), (near, -2 * near)]
    for alpha, beta in powers:
        found = compare(first, second, alpha, beta)["divergence"]
        assert found == pytest.approx(formula(first, second, alpha, beta), rel=1e-8), (alpha, beta)
    report = compare(first, second, 1, 0)
    assert report["divergence"] == pytest.approx(report["kl"], rel=1e-12)


def test_outcomes_that_one_network_rules_out(compare):
    wide = random_model(STATES, 3)
    narrow = random_model(STATES | {"b": ["z", "x"]}, 4)
    other = random_model(STATES | {"b": ["y", "x"]}, 5)
    for first, second, alpha, beta in [
        (narrow, wide, 1, 0),
        (narrow, wide, 2, -1),
        (wide, narrow, 0, 1),
        (wide, narrow, 1, 0.5),
        (narrow, other, 0.5, 0.25),
    ]:
        found = compare(first, second, alpha, beta)["divergence"]
        assert found == pytest.approx(formula(first, second, alpha, beta), rel=1e-9)
    for alpha, beta in (1, 0), (2, -1), (-1, 1), (0, 0):
        report = compare(wide, narrow, alpha, beta)
        assert report["divergence"] is None
        assert report["divergence_note"] == "infinite: the second rules out what the first allows"


def test_a_power_out_of_range_is_bad_usage(tallybn):
    result = tallybn("compare", "[A]", "[A]", "--alpha", 1e9, status=2)
    assert "from -1000 to 1000" in result.stderr
