from diag.soak import soak


def test_a_short_soak_finds_no_fault():
    findings = soak(requests=200, conversations=8, seed=1)
    assert findings.faults == []
    assert all(findings.outcomes[each] for each in ("success, compatible", "success, rebuild", "hung up"))
