import pytest


@pytest.fixture(params=["small", "large"])
def any_import_size(request, monkeypatch):
    """Runs a test again on the paths of a large import: by column, in many partitions."""
    if request.param == "large":
        monkeypatch.setattr("ledger.operations.import_plan.COLUMNS_PAY_FROM", 0)
        monkeypatch.setattr("ledger.importing.stage.PARTITION_SIZE", 4)
