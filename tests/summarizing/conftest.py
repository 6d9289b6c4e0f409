import pytest

from sumtk.core.errors import SumtkError
from sumtk.core.hub import locate
from sumtk.models.pretrained.by_transformers import fetch_small_files


@pytest.fixture(scope="session")
def chat_model():
    """The folder of a real chat model. It is too small to summarize well."""
    try:
        location = locate("HuggingFaceTB/SmolLM2-135M-Instruct", None, [])
        fetch_small_files(location)
        location.weight_files()
    except SumtkError as error:
        pytest.skip(str(error))
    return location.folder
