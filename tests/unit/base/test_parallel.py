import pytest

from upscale_audit.base import parallel


@pytest.mark.parametrize(("size", "most"), [(0, 40), (25, 4), (60, 1), (500, 1)])
def test_the_work_in_flight_is_bounded_by_pixels_and_not_by_cores(monkeypatch, size, most):
    monkeypatch.setattr(parallel, "cores", lambda: 64)
    monkeypatch.setattr(parallel, "PIXELS_IN_FLIGHT", 100)
    submitted, submit = [], parallel.ThreadPoolExecutor.submit
    monkeypatch.setattr(parallel.ThreadPoolExecutor, "submit", lambda *given: submitted.append(1) or submit(*given))
    seen = [(item, len(submitted) - item) for item in parallel.stream(int, range(40), pixels=lambda _: size)]
    assert [item for item, _ in seen] == list(range(40))
    assert max(in_flight for _, in_flight in seen) == most
