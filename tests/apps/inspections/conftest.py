import pytest


@pytest.fixture
def batch(plant):
    return plant.batch(plant.product())


@pytest.fixture
def batch_with(plant):
    return lambda *limits: plant.batch(plant.product(limits=limits))
