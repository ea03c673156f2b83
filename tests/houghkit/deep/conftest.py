import pytest

torch = pytest.importorskip("torch")

needs_gpu = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session", params=[pytest.param("cuda", marks=needs_gpu)])
def gpu(request):
    return request.param


@pytest.fixture
def threads():
    """Set torch's and houghkit's thread counts for one test."""
    import houghkit

    def use(n):
        torch.set_num_threads(n)
        houghkit.set_num_threads(n)

    before = torch.get_num_threads(), houghkit.get_num_threads()
    yield use
    torch.set_num_threads(before[0])
    houghkit.set_num_threads(before[1])
